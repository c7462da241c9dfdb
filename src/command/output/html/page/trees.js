// The trees of folders and of processes.
import {job, report, sum, sumOfRows} from './data.js';
import {abridged, element, remark} from './elements.js';
import {shortened} from './format.js';
import {foldRemark} from './listings.js';
import {columnsOf} from './table.js';
import {isOneMean} from './time.js';
import {byParent, tree} from './tree.js';

/** @typedef {import('./data.js').Row} Row */

const ORDINARY_ENDING = /^exit status (0|unknown)\b|launcher$/;

/**
 * Gives each row its `parent`. A parent always comes before its children.
 * @param {Row[]} rows
 */
function linked(rows) {
    rows.forEach(row => row.parent = rows[row.above] || null);
    return rows;
}

/** @param {import('./table.js').Column[]} columns */
function summedKeys(columns) {
    return columns.filter(({unit, noSum}) => unit && !noSum).map(({key}) => key);
}

/**
 * Returns what a folder holds beyond the folders in it, or null if that is nothing.
 * @param {Row} folder
 * @param {Row[]} inside
 * @param {string[]} keys
 */
function ownPart(folder, inside, keys) {
    const parts = keys.map(key => [key, folder[key] === null ? null : folder[key] - sum(inside, key)]);
    return parts.some(([, value]) => value) ? {...Object.fromEntries(parts), marks: folder.marks} : null;
}

/**
 * @param {Row} folder
 * @param {?Row} above
 */
function folderName({path}, above) {
    const start = !above ? '' : above.path === '/' ? '/' : `${above.path}/`;
    const name = path.startsWith(start) ? path.slice(start.length) : path;
    const slash = path.startsWith('/') && path !== '/' ? '/' : '';
    return Object.assign(element('code', shortened(name) + slash), {title: path});
}

export function foldersSection() {
    const columns = columnsOf('folders', {depth: false});
    const children = byParent(linked(report.folders));
    const rows = report.folders.filter(folder => {
        const inside = children.get(folder);
        folder.own = ownPart(folder, inside, summedKeys(columns));
        // A folder that holds nothing but one other folder shares that one's row.
        const isPassedOver = !folder.own && inside.length === 1 && !inside[0].folded;
        if (isPassedOver)
            inside[0].parent = folder.parent;
        return !isPassedOver;
    });
    return rows.length === 0 ? [] : [
        foldRemark(rows, 'folder', 'folders'),
        tree({noun: 'folder', columns, rows, sortBy: ['seconds', 'bytes_written'], nameOf: folderName,
            ownName: 'Directly in it'}),
    ];
}

/** @param {Row} process */
function processDetail({arguments: rest, identity, ending}) {
    return element('span', rest !== '' && abridged(rest, shown => element('code', shown)), ' ',
        element('span.quiet.aside', identity), ' ', !ORDINARY_ENDING.test(ending) && element('span.alert', ending));
}

export function processesSection() {
    if (!report.processes.some(row => row.pid !== null || row.bytes_read || row.bytes_written))
        return [];
    if (isOneMean)
        return [remark('Shared files are known only in sum. `--view processes` shows what is known of each rank.')];
    const hidden = {program: false, rank: false, pid: false, ending: false, depth: false};
    const columns = columnsOf('processes', hidden);
    const keys = summedKeys(columns);
    const rows = linked(report.processes);
    const children = byParent(rows);
    for (const row of rows.filter(each => !each.folded).reverse()) {
        row.command = row.command || row.program || '(unknown)';
        [, row.name, row.arguments] = row.command.match(/^(\S{0,80})(.*)$/u);
        const isRank = job.has_ranks && (row.pid === null || row.rank < job.mpi_ranks);
        row.identity = `${isRank ? 'rank' : 'process'} ${row.rank}${row.pid === null ? '' : `, pid ${row.pid}`}`;
        if (children.get(row).length > 0) {
            row.own = {...row};
            const {marks, ...sums} = sumOfRows([row, ...children.get(row)], keys);
            Object.assign(row, sums, {marks: {...row.marks, ...marks}});
        }
    }
    return [
        rows.some(row => row.parent) &&
            remark("A process's CPU time, file I/O and bytes include those of the processes that it started."),
        foldRemark(rows, 'process', 'processes'),
        tree({noun: 'process', columns, rows, alsoSearches: ['identity', 'ending'],
            sortBy: job.has_ranks ? ['io_seconds'] : ['start'], nameOf: row => element('code', row.name),
            detailOf: processDetail, ownName: 'Itself'}),
    ];
}
