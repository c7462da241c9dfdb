// The tables of files, file systems, operations, source lines and timer states.
import {job, report, sum} from './data.js';
import {element, functionCode, pathCode, remark} from './elements.js';
import {capitalised, counted, lineText} from './format.js';
import {columnsOf, table} from './table.js';

/**
 * @param {import('./data.js').Row[]} rows
 * @param {string} noun
 * @param {string} view
 */
export function foldRemark(rows, noun, view) {
    const folded = d3.sum(rows.filter(row => row.why === 'folded'), row => row.folded);
    return folded > 0 && remark(`To keep this page small, ${counted(folded, noun)} that cost less are folded into ` +
        `sums, which the filter does not search. \`--view ${view} --format csv\` lists them all.`);
}

/** @param {import('./data.js').Row} file */
function fileName({path, final_path}) {
    return element('span', pathCode(path), ...final_path ? [' → ', pathCode(final_path)] : []);
}

export function filesSection() {
    const rows = report.files;
    if (rows.length === 0)
        return [remark('No file is named in the input.')];
    const columns = columnsOf('files', {path: fileName, final_path: false})
        .filter(({key}) => key !== 'bytes_mapped' || sum(rows, key) > 0n);
    return [
        foldRemark(rows, 'file', 'files'),
        table({noun: 'file', rows, columns, sortBy: ['seconds', 'bytes_written'], alsoSearches: ['final_path']}),
    ];
}

export function fileSystemsSection() {
    const rows = report.filesystems;
    const name = (/** @type {import('./data.js').Row} */ {mount, type}) =>
        element('span', pathCode(mount), ' ', element('span.quiet.aside', type));
    const columns = columnsOf('filesystems', {mount: name, type: false});
    return rows.length === 0 ? [] : [
        foldRemark(rows, 'file system', 'filesystems'),
        table({noun: 'file system', rows, columns, alsoSearches: ['type']}),
    ];
}

export function operationsSection() {
    const rows = report.operations.filter(row => row.calls || row.seconds);
    const columns = columnsOf('operations').filter(({key}) => key !== 'pipe_seconds' || sum(rows, key) > 0n);
    return rows.length === 0 ? [] : [
        Boolean(job.timed) && rows.some(row => row.seconds === null) &&
            remark('In this input, “other metadata” has the time of all metadata calls.'),
        table({noun: 'operation', rows, columns, sortBy: ['seconds', 'calls']}),
    ];
}

export function sitesSection() {
    if (report.sites.length === 0) {
        return [remark(`${job.has_chosen_level ? 'No call was tied to a line' : 'This file holds no call sites'}. ` +
            'Build with `-g` and use `iogauge run --stacks` to see which lines make the calls.')];
    }
    const rows = report.sites.map(row => row.folded ? row : {...row, file: lineText(/** @type {any} */ (row))});
    const gaps = report.sites.some(row => !row.folded && row.line === 0) &&
        remark('Some calls have no line; `--view sites` says why. Most often the code was built without `-g`.');
    const columns = columnsOf('sites',
        {file: row => pathCode(row.file), function: functionCode, line: false, short_function: false});
    const sortBy = ['seconds', 'calls'];
    return [gaps, foldRemark(rows, 'line', 'sites'),
        table({noun: 'line', rows, sortBy, columns, alsoSearches: ['short_function']})];
}

export function regionsSection() {
    const rows = report.regions;
    if (rows.length === 0)
        return [remark("None was recorded. Mark a program's phases with `<iogauge/states.h>` to see them here.")];
    return [
        remark('Times are summed over threads. All but the own time include the states inside.'),
        foldRemark(rows, 'state', 'regions'),
        table({noun: 'state', rows, sortBy: ['seconds', 'calls'], columns: columnsOf('regions')}),
    ];
}

/**
 * Shows a view that has no layout of its own.
 * @param {{name: string, text: string}} view
 */
export function viewSection({name, text}) {
    const rows = report[`view_${name}`];
    if (rows.length === 0)
        return [];
    const columns = columnsOf(`view_${name}`, {label: false})
        .map(column => ({...column, title: capitalised(column.title.replace(/_/g, ' '))}));
    return [remark(`${text}.`), foldRemark(rows, 'row', name), table({noun: 'row', rows, columns})];
}
