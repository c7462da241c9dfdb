// The tables of files, source lines and timer states.
import {job, report, sum} from './data.js';
import {functionCode, pathCode, remark} from './elements.js';
import {counted, lineText} from './format.js';
import {columnsOf, table} from './table.js';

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
    const columns = columnsOf('files', {path: row => pathCode(row.path)})
        .filter(({key}) => key !== 'bytes_mapped' || sum(rows, key) > 0n);
    const sortBy = ['seconds', 'bytes_written'];
    return [foldRemark(rows, 'path', 'file', 'files'), table({noun: 'file', rows, sortBy, columns})];
}

export function sitesSection() {
    if (report.sites.length === 0) {
        return [remark(`${job.has_chosen_level ? 'No call was tied to a line' : 'This file holds no call sites'}. ` +
            'Build with `-g` and use `iogauge run --stacks` to see which lines make the calls.')];
    }
    const rows = report.sites.map(row => row.folded ? row : {...row, file: lineText(/** @type {any} */ (row))});
    const gaps = report.sites.some(row => !row.folded && row.line === 0) &&
        remark('Some calls have no line; `--view sites` says why. Most often the code was built without `-g`.');
    const columns = columnsOf('sites', {file: row => pathCode(row.file), function: functionCode})
        .filter(({key}) => key !== 'line' && key !== 'short_function');
    const sortBy = ['seconds', 'calls'];
    return [gaps, foldRemark(rows, 'file', 'line', 'sites'),
        table({noun: 'line', rows, sortBy, columns, alsoSearches: ['short_function']})];
}

export function regionsSection() {
    const rows = report.regions;
    if (rows.length === 0)
        return [remark("None was recorded. Mark a program's phases with `<iogauge/states.h>` to see them here.")];
    return [
        remark('Times are summed over threads. All but the own time include the states inside.'),
        foldRemark(rows, 'name', 'state', 'regions'),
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
        return [remark('The input holds nothing for this view.')];
    const columns = columnsOf(`view_${name}`);
    return [remark(`${text}.`), foldRemark(rows, columns[0].key, 'row', name), table({noun: 'row', rows, columns})];
}
