// What the charts share: frames, axes, legends, shades, and reading a value by pointer or by arrow keys.
import {element} from './elements.js';
import {bytesText, capitalised, countText, member, timeUnitOf} from './format.js';
import {onLayout} from './layout.js';

/** @typedef {import('./data.js').RankRows} RankRows */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {((value: number) => number) & Record<string, any>} Scale One of D3's. */

const PAGE_WIDTH = 960;
const NARROW = 500;
const AXIS_HEIGHT = 42;

const SHADES = [0.2, 0.33, 0.48, 0.64, 0.81, 1];

/**
 * @typedef {object} Grid Equal cells, over which the reader moves a cursor.
 * @property {Box} area
 * @property {number} rows
 * @property {number} columns
 * @property {(row: number, column: number) => string} describe
 */

export class Chart {
    /**
     * A chart is drawn again for each width, because scaling it down would make its text too small to read.
     * @param {string} title
     * @param {(chart: Chart) => Grid} draw Draws it in `chart.width`, with the bottom axis directly below the grid.
     * @param {{key?: HTMLElement, widest?: number}} [options] `key` is its legend.
     */
    constructor(title, draw, {key, widest = PAGE_WIDTH} = {}) {
        this.svg = d3.create('svg').attr('tabindex', 0)
            .attr('role', 'application').attr('aria-roledescription', 'chart')
            .attr('aria-label', `${title}. The arrow keys read its values.`);
        this.readout = element('p.readout');
        this.readout.setAttribute('aria-live', 'polite');
        this.node = element('figure', element('figcaption.caption', element('span', title), key || null),
            this.svg.node(), this.readout);
        [this.width, this.row, this.column] = [0, 0, 0];
        onLayout(forPaper => this.drawIn(forPaper ? widest : Math.min(widest, this.node.clientWidth || widest), draw));
        this.listen();
    }

    /**
     * @param {number} width
     * @param {(chart: Chart) => Grid} draw
     */
    drawIn(width, draw) {
        if (width === this.width)
            return;
        this.width = width;
        // The charts that fill the page's width share these edges.
        [this.left, this.right] = [width < NARROW ? 62 : 84, width - 16];
        this.svg.selectAll('*').remove();
        this.grid = draw(this);
        const {area, rows, columns} = this.grid;
        this.svg.attr('viewBox', [0, 0, width, area.y + area.height + AXIS_HEIGHT]);
        this.cursor = this.rectangle('cursor', {x: 0, y: 0, width: area.width / columns, height: area.height / rows});
        if (this.readout.textContent === '')
            this.leave();
        else
            this.moveTo(this.row, this.column);
    }

    /**
     * @param {string} classes
     * @param {Box} box
     */
    rectangle(classes, {x, y, width, height}) {
        return this.svg.append('rect').attr('class', classes)
            .attr('x', x).attr('y', y).attr('width', width).attr('height', height);
    }

    /**
     * @param {string} text
     * @param {number} x
     * @param {number} y
     * @param {'start' | 'middle' | 'end'} anchor
     */
    text(text, x, y, anchor) {
        return this.svg.append('text').attr('x', x).attr('y', y).attr('dy', '0.35em').attr('text-anchor', anchor)
            .text(text);
    }

    /**
     * @param {any} axis One of D3's, for the bottom.
     * @param {number} y
     * @param {string} title
     */
    bottomAxis(axis, y, title) {
        this.svg.append('g').attr('transform', `translate(0,${y})`).call(axis.tickSizeOuter(0));
        this.text(title, d3.mean(axis.scale().range()), y + 33, 'middle');
    }

    /**
     * @param {any} axis One of D3's, for the left.
     * @param {number} x
     * @param {string} title
     */
    leftAxis(axis, x, title) {
        this.svg.append('g').attr('transform', `translate(${x},0)`).call(axis.tickSizeOuter(0));
        this.text(title, -d3.mean(axis.scale().range()), 8, 'middle').attr('transform', 'rotate(-90)');
    }

    /**
     * @param {Scale} scale From nanoseconds.
     * @param {number} y
     * @param {string} title
     */
    timeAxis(scale, y, title) {
        const end = scale.domain()[1];
        const unit = timeUnitOf(end);
        const axis = d3.axisBottom(scale.copy().domain([0, end / unit.ns])).ticks(Math.max(3, this.width / 96));
        this.bottomAxis(axis, y, `${title} (${unit.name})`);
    }

    /**
     * @param {RankRows} rows
     * @param {Scale} scale From rows.
     */
    rankAxis(rows, scale) {
        this.leftAxis(rankTicks(d3.axisLeft(scale), rows, 18), this.left, capitalised(member));
    }

    /**
     * @param {number} row
     * @param {number} column
     */
    moveTo(row, column) {
        const {area, rows, columns, describe} = this.grid;
        this.row = Math.max(0, Math.min(rows - 1, row));
        this.column = Math.max(0, Math.min(columns - 1, column));
        this.cursor.attr('visibility', null)
            .attr('x', area.x + this.column * area.width / columns).attr('y', area.y + this.row * area.height / rows);
        this.readout.textContent = capitalised(describe(this.row, this.column));
    }

    leave() {
        this.cursor.attr('visibility', 'hidden');
        this.readout.textContent = '';
    }

    listen() {
        const svg = this.svg.node();
        const point = (/** @type {PointerEvent} */ event) => {
            const {area, rows, columns} = this.grid;
            const {x, y} = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
            this.moveTo(Math.floor((y - area.y) / area.height * rows), Math.floor((x - area.x) / area.width * columns));
        };
        // A tap comes without any movement, and its finger leaves at once, while the reader still wants the values.
        svg.addEventListener('pointerdown', point);
        svg.addEventListener('pointermove', point);
        svg.addEventListener('pointercancel', () => this.leave());
        svg.addEventListener('pointerleave', (/** @type {PointerEvent} */ event) => {
            if (event.pointerType === 'mouse' && document.activeElement !== svg)
                this.leave();
        });
        svg.addEventListener('keydown', (/** @type {KeyboardEvent} */ event) => {
            const step = {ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
                Home: [0, -this.grid.columns], End: [0, this.grid.columns]}[event.key];
            if (!step || event.altKey || event.ctrlKey || event.metaKey)
                return;
            event.preventDefault();
            this.moveTo(this.row + step[0], this.column + step[1]);
        });
        this.node.addEventListener('focusin', () => {
            this.moveTo(this.row, this.column);
            // Browsers do not scroll to what is partly in view. Under a pointer, the chart must stay where it is.
            if (svg.matches(':focus-visible'))
                this.node.scrollIntoView({block: 'nearest'});
        });
        this.node.addEventListener('focusout', () => this.leave());
    }
}

/** @param {RankRows} rows */
export function rowCount(rows) {
    return Math.ceil(rows.ranks / rows.width);
}

/**
 * Labels rows by their first ranks, as many as fit.
 * @param {any} axis One of D3's, whose scale is from rows.
 * @param {RankRows} rows
 * @param {number} room What a label needs, in pixels.
 */
export function rankTicks(axis, rows, room) {
    const scale = axis.scale();
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(room / (scale(1) - scale(0)))));
    return axis.tickValues(d3.range(0.5, rowCount(rows), step))
        .tickFormat((/** @type {number} */ middle) => countText(Math.floor(middle) * rows.width));
}

/**
 * @param {{series: string, name: string, opacity?: number}[]} entries
 * @param {string} [title]
 */
export function legend(entries, title) {
    return element('span.legend', title ? element('span', title) : null, ...entries.map(({series, name, opacity}) => {
        const swatch = element(`span.swatch.${series}`);
        swatch.style.opacity = String(opacity || 1);
        return element('span', swatch, name);
    }));
}

/**
 * Each shade stands for four times the bytes of the one before.
 * @param {number} most
 * @param {string} series
 * @returns {{opacityOf: (bytes: bigint) => number, key: HTMLElement}}
 */
export function shades(most, series) {
    let lightest = 1;
    while (lightest * 4 ** (SHADES.length - 1) < most)
        lightest *= 4;
    const limits = SHADES.map((_, index) => lightest * 4 ** index);
    return {
        opacityOf: bytes => SHADES[d3.bisectLeft(limits, Number(bytes))],
        key: legend(limits.map((limit, index) => ({series, name: bytesText(limit), opacity: SHADES[index]})), 'Up to'),
    };
}
