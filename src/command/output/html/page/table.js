// A table that sorts and filters. Whatever it does not show is summed in its foot, so that the rows add up.
import {report, sumOfRows} from './data.js';
import {abridged, amount, element} from './elements.js';
import {filtered} from './filter.js';
import {capitalised, counted, countText, member, plural} from './format.js';
import {onLayout} from './layout.js';

/** @typedef {import('./data.js').Row} Row */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {import('./format.js').Unit} [unit] None for a value that is shown as it is.
 * @property {boolean} [isText] The filter searches it.
 * @property {(row: Row) => import('./elements.js').Child} [show]
 * @property {boolean} [noSum]
 * @property {boolean} [upwards] Whether sorting starts with the least.
 */

/**
 * @typedef {object} Listing
 * @property {string} noun What a row is.
 * @property {Column[]} columns The first names the row. Those of which nothing is known are left out.
 * @property {Row[]} rows
 * @property {string[]} [sortBy] It starts sorted by the first of these that it has.
 * @property {string[]} [alsoSearches] Texts of a row that the filter searches though they have no column.
 */

export const FIRST_ROWS = 12;
export const MORE_ROWS = 200;

/**
 * Returns the columns that listings.cpp describes for a table.
 * @param {string} name
 * @param {Record<string, Column['show'] | false>} [shows] How to show the cells of some columns; false for not at all.
 * @returns {Column[]}
 */
export function columnsOf(name, shows = {}) {
    const showRank = (/** @type {Row} */ row) => row.rank < 0 ? 'several' : String(row.rank);
    return report[`${name}_columns`].filter(({key}) => shows[key] !== false).map((/** @type {Column} */ column) =>
        column.key === 'rank' ? {...column, title: capitalised(member), show: showRank} :
        {...column, show: shows[column.key]});
}

/** @param {Column} column */
function cellTag(column) {
    return column.isText ? '.text' : '';
}

/**
 * @param {Column} column
 * @param {Row} row
 * @param {boolean} isSum
 */
function cellContent(column, row, isSum) {
    if (isSum && (!column.unit || column.noSum))
        return '';
    const [value, mark] = [row[column.key], row.marks[column.key]];
    if (column.show && value !== null && mark !== 'blank')
        return column.show(row);
    if (column.unit || value === null || mark === 'blank')
        return amount(value, column.unit, mark);
    const isFraction = typeof value === 'number' && !Number.isInteger(value);
    return abridged(isFraction ? value.toFixed(2) : String(value), shown => shown);
}

/**
 * @param {Column[]} columns
 * @param {Row} row
 * @param {import('./elements.js').Child} [name] What to show in place of the first column.
 * @param {boolean} [isSum]
 */
export function tableRow([first, ...others], row, name, isSum = false) {
    const head = element('th.text', name || cellContent(first, row, false));
    head.setAttribute('scope', 'row');
    return element('tr', head, ...others.map(column => {
        const cell = element(`td${cellTag(column)}`, cellContent(column, row, isSum));
        if (cell.textContent !== '')
            cell.dataset.title = column.title;
        return cell;
    }));
}

/**
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @param {import('./elements.js').Child} name
 */
export function sumRow(columns, rows, name) {
    return tableRow(columns, sumOfRows(rows, columns.filter(({unit}) => unit).map(({key}) => key)), name, true);
}

export class Table {
    /** @param {Listing} listing */
    constructor({noun, columns, rows, sortBy = [], alsoSearches = []}) {
        this.noun = noun;
        this.all = rows;
        this.rows = rows.filter(row => !row.folded);
        const named = this.rows.length > 0 ? this.rows : rows;
        this.columns = columns.filter(({key}, index) => index === 0 || named.some(row => row[key] !== null));
        this.searched = [...this.columns.filter(cellTag).map(({key}) => key), ...alsoSearches];
        this.limit = FIRST_ROWS;
        this.heads = this.columns.map(column => this.head(column));
        this.body = element('tbody');
        this.foot = element('tfoot');
        this.grid = element('table', element('thead', element('tr', ...this.heads)), this.body, this.foot);
        this.grid.setAttribute('aria-label', plural(noun));
        this.grid.classList.toggle('one-text', this.columns.filter(cellTag).length === 1);
        onLayout(() => this.fit());
        this.filter = Object.assign(document.createElement('input'), {type: 'search', className: 'control'});
        this.filter.placeholder = `Filter ${plural(noun)}`;
        this.filter.setAttribute('aria-label', this.filter.placeholder);
        this.filter.title = 'Type words, or a "phrase in quotes"';
        this.filter.spellcheck = false;
        this.filter.addEventListener('input', () => this.draw());
        this.status = element('span.quiet');
        this.status.setAttribute('role', 'status');
        this.more = element('button.control');
        this.more.addEventListener('click', () => this.showMore());
        const first = sortBy.map(key => this.columns.find(column => column.key === key)).find(Boolean);
        if (first)
            this.sort(first);
    }

    /** @returns {HTMLElement} */
    render() {
        this.draw();
        const isShort = this.all.length <= 5 && this.noun !== 'file';
        return element('div.listing', !isShort && element('div.tools', this.filter, this.status, this.more), this.grid);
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
        const ascending = before ? before === 'descending' : Boolean(column.upwards);
        this.heads.forEach(each => each.removeAttribute('aria-sort'));
        head.setAttribute('aria-sort', ascending ? 'ascending' : 'descending');
        const {key} = column;
        const compare = column.unit ? d3.ascending : new Intl.Collator('en', {numeric: true}).compare;
        this.rows.sort((a, b) => ascending ? compare(a[key], b[key]) : compare(b[key], a[key]));
    }

    showMore() {
        this.limit = this.limit < this.search().matches.length ? this.limit + MORE_ROWS : FIRST_ROWS;
        this.draw();
    }

    search() {
        const textsOf = (/** @type {Row} */ row) => this.searched.map(key => row[key] === null ? '' : String(row[key]));
        return filtered(this.rows, textsOf, this.filter.value);
    }

    /** If the columns do not fit side by side, each row lists its figures under its name, so that none is cut off. */
    fit() {
        this.grid.classList.remove('stacked');
        if (this.grid.isConnected && this.grid.offsetWidth > this.grid.parentElement.clientWidth)
            this.grid.classList.add('stacked');
    }

    draw() {
        const {matches, sought} = this.search();
        const filtering = sought !== '';
        const {sums, whole} = this.drawRows(matches, filtering);
        const total = sumRow(this.columns, whole, filtering ? 'Total, without the filter' : 'Total');
        total.className = 'total';
        const addsUp = this.columns.some(({unit, noSum}) => unit && !noSum);
        this.foot.replaceChildren(...sums, ...addsUp ? [total] : []);
        const listed = counted(this.rows.length, this.noun) + (this.rows.length < this.all.length ? ' listed' : '');
        this.status.textContent = filtering ? `${countText(matches.length)} of ${listed} match ${sought}` : listed;
        this.fit();
    }

    /**
     * Fills the body.
     * @param {Row[]} matches
     * @param {boolean} filtering
     * @returns {{sums: HTMLElement[], whole: Row[]}} The rows of the foot above the total, and what makes the total.
     */
    drawRows(matches, filtering) {
        const hidden = matches.slice(this.limit);
        this.body.replaceChildren(...matches.slice(0, this.limit).map(row => tableRow(this.columns, row)));
        this.more.hidden = matches.length <= FIRST_ROWS;
        this.more.textContent = hidden.length > 0 ? `Show ${Math.min(hidden.length, MORE_ROWS)} more` : 'Show fewer';

        const sums = hidden.length > 0 ? [sumRow(this.columns, hidden, `${countText(hidden.length)} more`)] : [];
        const folds = this.all.filter(row => row.folded);
        if (filtering)
            sums.push(sumRow(this.columns, matches, 'All that match'));
        else
            sums.push(...folds.map(row => sumRow(this.columns, [row], this.foldText(row))));
        return {sums, whole: this.all};
    }

    /** @param {Row} row */
    foldText(row) {
        return `${counted(row.folded, this.noun)} ${row.why}`;
    }
}

/** @param {Listing} listing */
export function table(listing) {
    return new Table(listing).render();
}
