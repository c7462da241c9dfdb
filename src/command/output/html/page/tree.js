// A table whose rows can be opened. A row's figures include all below it, so the rows inside an open one add up to it.
import {element} from './elements.js';
import {countText} from './format.js';
import {FIRST_ROWS, MORE_ROWS, sumRow, Table, tableRow} from './table.js';

/** @typedef {import('./data.js').Row} Row */
/** @typedef {import('./elements.js').Child} Child */

/**
 * A row of a tree has its `parent`, and may have its `own` part of its figures. Folded rows have a `parent` too.
 * @typedef {object} Branching
 * @property {(row: Row, above: ?Row) => Child} nameOf `above` is the row under which it is shown.
 * @property {(row: Row) => Child} [detailOf] This follows the name, outside the button.
 * @property {string} ownName What a row's own part is called.
 */

const DEEPEST_INDENT = 10;
const ROWS_AT_FIRST = 14;

/**
 * @param {Row[]} rows
 * @returns {Map<?Row, Row[]>} The rows that have each parent, in their order.
 */
export function byParent(rows) {
    const children = new Map([null, ...rows].map(row => [row, []]));
    rows.forEach(row => children.get(row.parent).push(row));
    return children;
}

class Tree extends Table {
    /** @param {import('./table.js').Listing & Branching} listing */
    constructor(listing) {
        super(listing);
        this.listing = listing;
        /** @type {Map<?Row, number>} For each open row, and null for the top, how many rows it shows. */
        this.open = new Map([[null, FIRST_ROWS]]);
        /** @type {Map<Row, HTMLElement>} */
        this.buttons = new Map();
        this.grid.classList.add('tree');
        this.openFirstRows();
    }

    /** Opens the costliest rows, one after another, until there is enough to look at. */
    openFirstRows() {
        const children = this.children();
        const {key} = this.columns.find(({unit, noSum}) => unit && !noSum) || {};
        const shown = children.get(null).slice(0, FIRST_ROWS);
        while (shown.length < ROWS_AT_FIRST) {
            const [costliest] = shown.filter(row => children.get(row).length > 0 && !this.open.has(row))
                .sort((a, b) => d3.descending(a[key], b[key]));
            if (!costliest)
                return;
            this.open.set(costliest, FIRST_ROWS);
            shown.push(...children.get(costliest).slice(0, FIRST_ROWS));
        }
    }

    children() {
        return byParent([...this.rows, ...this.all.filter(row => row.folded)]);
    }

    /** The button beside the filter closes everything. */
    showMore() {
        this.open = new Map([[null, FIRST_ROWS]]);
        this.draw();
    }

    /**
     * @param {Row} row
     * @param {boolean} isOpen
     */
    setOpen(row, isOpen) {
        if (isOpen)
            this.open.set(row, FIRST_ROWS);
        else
            this.open.delete(row);
        this.draw();
        this.buttons.get(row).focus();
    }

    /**
     * @param {Row} row
     * @param {Child} name
     */
    toggle(row, name) {
        const isOpen = this.open.has(row);
        const button = element('button.branch', name);
        button.setAttribute('aria-expanded', String(isOpen));
        button.addEventListener('click', () => this.setOpen(row, !isOpen));
        button.addEventListener('keydown', event => {
            if (!['ArrowLeft', 'ArrowRight'].includes(event.key) || event.altKey || event.ctrlKey || event.metaKey)
                return;
            event.preventDefault();
            if (isOpen === (event.key === 'ArrowLeft'))
                this.setOpen(row, !isOpen);
            else if (!isOpen && this.buttons.has(row.parent))
                this.buttons.get(row.parent).focus();
        });
        this.buttons.set(row, button);
        return button;
    }

    /**
     * @param {?Row} above
     * @param {number} hidden
     */
    moreButton(above, hidden) {
        const button = element('button.link', `${countText(hidden)} more`);
        button.addEventListener('click', () => {
            const place = button.closest('tr').sectionRowIndex;
            this.open.set(above, this.open.get(above) + MORE_ROWS);
            this.draw();
            // The button is gone, so the keyboard goes on from the row that took its place.
            Object.assign(this.body.children[place], {tabIndex: -1}).focus({preventScroll: true});
        });
        return button;
    }

    /**
     * @param {Map<?Row, Row[]>} children
     * @param {?Row} above
     * @param {number} depth
     */
    drawInside(children, above, depth) {
        const add = (/** @type {HTMLElement} */ line, /** @type {string} */ kind) => {
            line.style.setProperty('--depth', String(Math.min(depth, DEEPEST_INDENT)));
            line.className = kind;
            this.body.append(line);
        };
        const {nameOf, detailOf = () => null, ownName} = this.listing;
        const rows = children.get(above).filter(row => !row.folded);
        for (const row of rows.slice(0, this.open.get(above))) {
            const isBranch = children.get(row).length > 0;
            const name = isBranch ? this.toggle(row, nameOf(row, above)) : nameOf(row, above);
            add(tableRow(this.columns, row, element('span', name, detailOf(row))), '');
            if (this.open.has(row))
                this.drawInside(children, row, depth + 1);
        }
        const hidden = rows.slice(this.open.get(above));
        if (hidden.length > 0)
            add(sumRow(this.columns, hidden, this.moreButton(above, hidden.length)), 'quiet');
        for (const fold of children.get(above).filter(row => row.folded))
            add(sumRow(this.columns, [fold], this.foldText(fold)), 'quiet');
        if (above && above.own)
            add(sumRow(this.columns, [above.own], ownName), 'quiet');
    }

    /**
     * A match that lies below another is shown inside that one, so that the sum counts nothing twice.
     * @param {Row[]} matches
     * @param {boolean} filtering
     */
    drawRows(matches, filtering) {
        const children = this.children();
        const whole = children.get(null);
        const found = new Set(matches);
        const isCovered = (/** @type {Row} */ {parent}) => parent !== null && (found.has(parent) || isCovered(parent));
        if (filtering)
            children.set(null, matches.filter(row => !isCovered(row)));
        this.body.replaceChildren();
        this.buttons.clear();
        this.drawInside(children, null, 0);
        this.more.hidden = this.buttons.size === 0;
        this.more.textContent = 'Close all';
        return {sums: filtering ? [sumRow(this.columns, children.get(null), 'All that match')] : [], whole};
    }
}

/** @param {import('./table.js').Listing & Branching} listing */
export function tree(listing) {
    return new Tree(listing).render();
}
