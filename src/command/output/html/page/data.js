// The job, as page.cpp, charts.cpp and listings.cpp write it. Flags are 0 or 1.
// Times are in nanoseconds, even in the columns that the views call seconds.

/** @typedef {bigint | null} Amount Null if unknown. */
/** @typedef {{ranks: number, width: number}} RankRows Ranks count from 0, and `width` of them share a row. */
/** @typedef {{file: string, line: number, function: string, short_function: string}} Place */
/** @typedef {'at_least' | 'about' | 'blank'} Mark Says that a value is a lower bound, an estimate or not applicable. */
/** @typedef {Record<string, any> & {marks: Record<string, Mark>}} Row One with `folded` is the sum of so many. */

/**
 * @typedef {object} Job
 * @property {string} command
 * @property {string} origin
 * @property {string} level
 * @property {number} timed
 * @property {number} trapped
 * @property {string} ending
 * @property {number} started_ms
 * @property {Amount} elapsed
 * @property {number} processes
 * @property {number} mpi_ranks
 * @property {Amount} unseen_read
 * @property {Amount} unseen_written
 * @property {number} unseen_is_small
 * @property {number} heat_is_estimated
 * @property {number} has_chosen_level
 * @property {number} expects_kernel_account
 * @property {number} has_counts
 * @property {number} holds_operations
 * @property {number} holds_mpi_calls
 * @property {number} holds_file_counters
 * @property {number} has_ranks It uses MPI, or its processes are known by rank alone.
 */

/**
 * @typedef {Place & {title: string, seconds: bigint, share: number, rank: ?number, path: string, files: bigint,
 *     evidence: string, advice: string, program: string, claim: string}} Finding
 */

/**
 * @typedef {object} Report
 * @property {[{text: string}]} [heading] Only for many jobs, which have nothing else but `views` and `notes`.
 * @property {[Job]} job
 * @property {[Row]} totals
 * @property {[{headline: string, findings: number, healthy: number}]} verdict
 * @property {Finding[]} findings
 * @property {{text: string}[]} notes
 * @property {{name: string, text: string}[]} labels
 * @property {[RankRows]} rank_rows For `heat`.
 * @property {[RankRows]} time_rows For `times`. One row holds all if the ranks' own times are unknown.
 * @property {Row[]} times Each is the sum over its `ranks`, with null for what is unknown.
 * @property {{name: string, rank: ?number, time: bigint}[]} longest Without a rank, the mean.
 * @property {[{time: bigint}]} heat_columns
 * @property {{row: number, column: number, read: bigint, written: bigint}[]} heat
 * @property {{name: string}[]} timeline_series The file systems. The only name is empty if the input cannot tell.
 * @property {{column: number, series: number, read: bigint, written: bigint, metadata: Amount}[]} timeline
 * @property {Row[]} sizes
 * @property {[RankRows]} matrix_rows
 * @property {{row: number, column: number, messages: bigint, bytes: bigint}[]} matrix
 * @property {{parallel: number, load_balance: number, communication: number}[]} efficiencies
 * @property {Row[]} functions
 * @property {Row[]} files
 * @property {Row[]} folders In a tree, `above` is the index of the row that a row lies below.
 * @property {Row[]} filesystems
 * @property {Row[]} processes Another tree.
 * @property {Row[]} operations
 * @property {Row[]} sites
 * @property {Row[]} regions
 * @property {{name: string, text: string}[]} views Those without a layout of their own, whose rows are in view_NAME.
 */

// Any other string is a 64-bit number, unless it is in a column without a unit. NAME_columns describes those of NAME.
const TEXT_FIELDS = new Set(['advice', 'claim', 'command', 'dataset', 'ending', 'evidence', 'file', 'function',
    'headline', 'key', 'kind', 'level', 'name', 'origin', 'path', 'program', 'short_function', 'text', 'title', 'unit',
    'why']);
const MARKS = ['at_least', 'about', 'blank'];

/**
 * Spells out the characters that would not show, or would reorder their neighbours, as the text report does.
 * @param {string} text
 */
function visible(text) {
    const spelled = (/** @type {number} */ byte) => `\\x${byte.toString(16).padStart(2, '0')}`;
    return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
        character => Array.from(new TextEncoder().encode(character), spelled).join(''));
}

/** @type {Report} */
export const report = JSON.parse(document.getElementById('data').textContent);
for (const [name, rows] of Object.entries(report)) {
    const texts = new Set((report[`${name}_columns`] || []).filter(({unit}) => unit === '').map(({key}) => key));
    for (const row of rows) {
        row.marks = {};
        for (const mark of MARKS.filter(each => each in row)) {
            row[mark].trim().split(' ').forEach(key => row.marks[key] = mark);
            delete row[mark];
        }
        for (const [key, value] of Object.entries(row).filter(entry => typeof entry[1] === 'string'))
            row[key] = TEXT_FIELDS.has(key) || texts.has(key) ? visible(value) : BigInt(value);
    }
}

export const job = report.job[0];
export const totals = report.totals[0];

/**
 * @param {Row[]} rows
 * @param {string} key
 * @returns {bigint} The sum of those that are known.
 */
export function sum(rows, key) {
    return rows.reduce((total, row) => total + (row[key] || 0n), 0n);
}

/**
 * Adds rows up. A sum that lacks a term, or has a lower bound among its terms, is a lower bound.
 * @param {Row[]} rows
 * @param {string[]} keys
 * @returns {Row}
 */
export function sumOfRows(rows, keys) {
    const total = {marks: {}};
    for (const key of keys) {
        const terms = rows.filter(row => row.marks[key] !== 'blank');
        total[key] = sum(terms, key);
        if (terms.length === 0 && rows.length > 0)
            total.marks[key] = 'blank';
        else if (terms.some(row => row[key] === null || row.marks[key] === 'at_least'))
            total.marks[key] = 'at_least';
        else if (terms.some(row => row.marks[key] === 'about'))
            total.marks[key] = 'about';
    }
    return total;
}
