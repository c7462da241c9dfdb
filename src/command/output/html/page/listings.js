// The tables of files, source lines and timer states.
import {job, report, sum} from './data.js';
import {element, remark} from './elements.js';
import {capitalised, counted, lineText, member} from './format.js';
import {table} from './table.js';

/** @typedef {import('./table.js').Column} Column */

/** @type {Column[]} */
const RANK_COLUMN = report.per_rank ?
    [{key: 'rank', title: capitalised(member), show: row => row.rank < 0 ? 'several' : String(row.rank)}] : [];

/**
 * The folder is set more quietly than the name.
 * @param {string} path
 */
function pathCode(path) {
    const name = path.lastIndexOf('/', path.length - 2) + 1;
    return element('code', element('span.quiet', path.slice(0, name)), path.slice(name));
}

/**
 * @param {import('./data.js').Row[]} rows
 * @param {string} key
 * @param {string} noun
 * @param {string} view
 */
function foldRemark(rows, key, noun, view) {
    const fold = rows.find(row => row.folded && row[key] === 'folded');
    return Boolean(fold) && remark(`To keep this page small, ${counted(fold.folded, noun)} that cost less are folded ` +
        `into one row, which the filter does not search. \`--view ${view} --format csv\` lists them all.`);
}

export function filesSection() {
    const rows = report.files;
    if (rows.length === 0)
        return [remark('No file is named in the input.')];
    /** @type {Column[]} */
    const mapped = sum(rows, 'mapped') > 0n ? [{key: 'mapped', title: 'Mapped', unit: 'bytes'}] : [];
    const sortBy = ['time', 'written'];
    return [foldRemark(rows, 'path', 'file', 'files'), table({noun: 'file', rows, sortBy, columns: [
        {key: 'path', title: 'File', show: row => pathCode(row.path)},
        ...RANK_COLUMN,
        {key: 'time', title: 'Summed time', unit: 'time'},
        {key: 'read', title: 'Read', unit: 'bytes', bounded: true},
        {key: 'written', title: 'Written', unit: 'bytes', bounded: true},
        {key: 'reads', title: 'Reads', unit: 'count', bounded: true},
        {key: 'writes', title: 'Writes', unit: 'count', bounded: true},
        {key: 'opens', title: 'Opens', unit: 'count'},
        ...mapped,
    ]})];
}

export function sitesSection() {
    if (report.sites.length === 0) {
        return [remark(`${job.has_chosen_level ? 'No call was tied to a line' : 'This file holds no call sites'}. ` +
            'Build with `-g` and use `iogauge run --stacks` to see which lines make the calls.')];
    }
    const rows = report.sites.map(row => ({...row, place: lineText(/** @type {any} */ (row))}));
    const gaps = report.sites.some(row => !row.folded && row.line === 0) &&
        remark('Some calls have no line; `--view sites` says why. Most often the code was built without `-g`.');
    const sortBy = ['time', 'calls'];
    return [gaps, foldRemark(rows, 'place', 'line', 'sites'), table({noun: 'line', rows, sortBy, columns: [
        {key: 'place', title: 'Line', show: row => pathCode(row.place)},
        {key: 'function', title: 'In function', show: row => element('code', row.function)},
        {key: 'activities', title: 'Does'},
        {key: 'time', title: 'Summed time', unit: 'time'},
        {key: 'bytes', title: 'Bytes', unit: 'bytes'},
        {key: 'calls', title: 'Calls', unit: 'count'},
        {key: 'failures', title: 'Failed', unit: 'count'},
    ]})];
}

export function regionsSection() {
    const rows = report.regions;
    if (rows.length === 0)
        return [remark("None was recorded. Mark a program's phases with `<iogauge/states.h>` to see them here.")];
    return [
        remark('Times are summed over threads. All but the own time include the states inside.'),
        foldRemark(rows, 'name', 'state', 'regions'),
        table({noun: 'state', rows, sortBy: ['time', 'calls'], columns: [
            {key: 'name', title: 'State'},
            ...RANK_COLUMN,
            {key: 'time', title: 'Time', unit: 'time', noSum: true},
            {key: 'self_time', title: 'Own time', unit: 'time'},
            {key: 'io_time', title: 'In I/O', unit: 'time', noSum: true},
            {key: 'mpi_time', title: 'In MPI', unit: 'time', noSum: true},
            {key: 'calls', title: 'Entered', unit: 'count'},
        ]}),
    ];
}
