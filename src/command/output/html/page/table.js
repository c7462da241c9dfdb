// A table that sorts and filters. Whatever it does not show is summed in its foot, so that the rows add up.
import {report, sum} from './data.js';
import {amount, element} from './elements.js';
import {capitalised, counted, countText, member} from './format.js';

/** @typedef {import('./data.js').Row} Row */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {import('./format.js').Unit} [unit] None for text, which the filter searches.
 * @property {(row: Row) => import('./elements.js').Child} [show]
 * @property {boolean} [noSum]
 * @property {boolean} [bounded] Whether a row's `at_least` applies.
 */

/**
 * @typedef {object} Listing
 * @property {string} noun What a row is.
 * @property {Column[]} columns The first names the row. Those of which nothing is known are left out.
 * @property {Row[]} rows
 * @property {string[]} [sortBy] It starts sorted by the first of these that it has.
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/**
 * Returns the columns that listings.cpp describes for a table.
 * @param {string} name
 * @param {Record<string, Column['show']>} [shows] How to show the cells of some columns.
 * @returns {Column[]}
 */
export function columnsOf(name, shows = {}) {
    const showRank = (/** @type {Row} */ row) => row.rank < 0 ? 'several' : String(row.rank);
    return report[`${name}_columns`].map((/** @type {Column} */ column) => column.key === 'rank' ?
        {...column, title: capitalised(member), show: showRank} : {...column, show: shows[column.key]});
}

/** @param {Column} column */
function cellTag(column) {
    return column.unit || column.key === 'rank' ? '' : '.text';
}

/**
 * @param {Column} column
 * @param {Row} row
 * @param {boolean} isSum
 */
function cellContent(column, row, isSum) {
    if (isSum && (!column.unit || column.noSum))
        return '';
    if (column.show)
        return column.show(row);
    const value = row[column.key];
    return column.unit || value === null ? amount(value, column.unit, column.bounded && row.at_least) : String(value);
}

/**
 * @param {Column[]} columns
 * @param {Row} row
 * @param {string} [sumName] Given for a row that is a sum.
 */
function tableRow([first, ...others], row, sumName) {
    const head = element('th.text', sumName || cellContent(first, row, false));
    head.setAttribute('scope', 'row');
    return element('tr', head,
        ...others.map(column => element(`td${cellTag(column)}`, cellContent(column, row, Boolean(sumName)))));
}

/**
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @param {string} name
 */
function sumRow(columns, rows, name) {
    const sums = Object.fromEntries(columns.filter(({unit}) => unit).map(({key}) => [key, sum(rows, key)]));
    return tableRow(columns, {...sums, at_least: rows.some(row => row.at_least)}, name);
}

class Table {
    /** @param {Listing} listing */
    constructor({noun, columns, rows, sortBy = []}) {
        this.noun = noun;
        this.columns = columns.filter(({key}) => rows.some(row => row[key] !== null));
        this.all = rows;
        this.rows = rows.filter(row => !row.folded);
        this.limit = FIRST_ROWS;
        this.heads = this.columns.map(column => this.head(column));
        this.body = element('tbody');
        this.foot = element('tfoot');
        this.filter = Object.assign(document.createElement('input'), {type: 'search', className: 'control'});
        this.filter.placeholder = `Filter ${noun}s`;
        this.filter.setAttribute('aria-label', this.filter.placeholder);
        this.filter.addEventListener('input', () => this.draw());
        this.status = element('span.quiet');
        this.status.setAttribute('role', 'status');
        this.more = element('button.control');
        this.more.addEventListener('click', () => {
            this.limit = this.limit < this.matches().length ? this.limit + MORE_ROWS : FIRST_ROWS;
            this.draw();
        });
        const first = sortBy.map(key => this.columns.find(column => column.key === key)).find(Boolean);
        if (first)
            this.sort(first);
        this.draw();
    }

    /** @param {Column} column */
    head(column) {
        const button = element('button', column.title);
        button.addEventListener('click', () => {
            this.sort(column);
            this.draw();
        });
        const head = element(`th${cellTag(column)}`, button);
        head.setAttribute('scope', 'col');
        return head;
    }

    /**
     * Figures start with the largest and names with the first; sorting again turns the order round.
     * @param {Column} column
     */
    sort(column) {
        const head = this.heads[this.columns.indexOf(column)];
        const before = head.getAttribute('aria-sort');
        const ascending = before ? before === 'descending' : !column.unit;
        this.heads.forEach(each => each.removeAttribute('aria-sort'));
        head.setAttribute('aria-sort', ascending ? 'ascending' : 'descending');
        const {key} = column;
        const compare = column.unit ? d3.ascending : new Intl.Collator('en', {numeric: true}).compare;
        this.rows.sort((a, b) => ascending ? compare(a[key], b[key]) : compare(b[key], a[key]));
    }

    words() {
        return this.filter.value.toLowerCase().split(' ').filter(Boolean);
    }

    matches() {
        const words = this.words();
        const texts = this.columns.filter(cellTag);
        return this.rows.filter(row =>
            words.every(word => texts.some(({key}) => String(row[key]).toLowerCase().includes(word))));
    }

    draw() {
        const matches = this.matches();
        const shown = matches.slice(0, this.limit);
        const hidden = matches.slice(this.limit);
        const filtering = this.words().length > 0;
        const folds = this.all.filter(row => row.folded);
        const named = (/** @type {number} */ count) => counted(count, this.noun);
        this.body.replaceChildren(...shown.map(row => tableRow(this.columns, row)));

        const foot = hidden.length > 0 ? [sumRow(this.columns, hidden, `${countText(hidden.length)} more`)] : [];
        if (filtering)
            foot.push(sumRow(this.columns, matches, 'All that match'));
        else
            foot.push(...folds.map(row => sumRow(this.columns, [row],
                `${named(row.folded)} ${row[this.columns[0].key]}`)));
        const total = sumRow(this.columns, this.all, filtering ? 'Total, without the filter' : 'Total');
        total.className = 'total';
        this.foot.replaceChildren(...foot, total);

        const listed = named(this.rows.length) + (folds.length > 0 ? ' listed' : '');
        this.status.textContent = filtering ?
            `${countText(matches.length)} of ${listed} match “${this.filter.value.trim()}”` : listed;
        this.more.hidden = matches.length <= FIRST_ROWS;
        this.more.textContent = hidden.length > 0 ? `Show ${Math.min(hidden.length, MORE_ROWS)} more` : 'Show fewer';
    }
}

/**
 * @param {Listing} listing
 * @returns {HTMLElement}
 */
export function table(listing) {
    const {filter, status, more, heads, body, foot} = new Table(listing);
    const grid = element('table', element('thead', element('tr', ...heads)), body, foot);
    grid.setAttribute('aria-label', `${listing.noun}s`);
    const isShort = listing.rows.length <= 5 && listing.noun !== 'file';
    return element('div.listing', !isShort && element('div.tools', filter, status, more),
        element('div.scroller', grid));
}
