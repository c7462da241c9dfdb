// What the charts share: frames, axes, legends, shades, and reading a value by pointer or by arrow keys.
import {element} from './elements.js';
import {bytesText, capitalised, countText, member, timeUnitOf} from './format.js';

/** @typedef {import('./data.js').RankRows} RankRows */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {((value: number) => number) & Record<string, any>} Scale One of D3's. */

// For the charts that fill the page's width, and so share a left edge.
export const WIDE = {width: 960, left: 84, right: 944};
export const AXIS_HEIGHT = 42;

const SHADES = [0.2, 0.33, 0.48, 0.64, 0.81, 1];

export class Chart {
    /**
     * @param {string} title
     * @param {number} width
     * @param {number} height
     * @param {HTMLElement} [key] Its legend.
     */
    constructor(title, width, height, key) {
        this.svg = d3.create('svg').attr('viewBox', [0, 0, width, height]).attr('tabindex', 0)
            .attr('role', 'application').attr('aria-roledescription', 'chart')
            .attr('aria-label', `${title}. The arrow keys read its values.`);
        this.readout = element('p.readout');
        this.readout.setAttribute('aria-live', 'polite');
        this.node = element('figure', element('figcaption.caption', element('span', title), key || null),
            this.svg.node(), this.readout);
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
        this.bottomAxis(d3.axisBottom(scale.copy().domain([0, end / unit.ns])), y, `${title} (${unit.name})`);
    }

    /**
     * @param {RankRows} rows
     * @param {Scale} scale From rows.
     */
    rankAxis(rows, scale) {
        this.leftAxis(rankTicks(d3.axisLeft(scale), rows, 18), WIDE.left, capitalised(member));
    }

    /**
     * Lets the reader move a cursor over a grid of equal cells.
     * @param {Box} area
     * @param {number} rows
     * @param {number} columns
     * @param {(row: number, column: number) => string} describe
     */
    makeReadable(area, rows, columns, describe) {
        const [width, height] = [area.width / columns, area.height / rows];
        const cursor = this.rectangle('cursor', {x: 0, y: 0, width, height}).attr('visibility', 'hidden');
        const node = this.svg.node();
        let [row, column] = [0, 0];
        const moveTo = (/** @type {number} */ toRow, /** @type {number} */ toColumn) => {
            row = Math.max(0, Math.min(rows - 1, toRow));
            column = Math.max(0, Math.min(columns - 1, toColumn));
            cursor.attr('x', area.x + column * width).attr('y', area.y + row * height).attr('visibility', null);
            this.readout.textContent = capitalised(describe(row, column));
        };
        const leave = () => {
            cursor.attr('visibility', 'hidden');
            this.readout.textContent = '';
        };
        node.addEventListener('pointermove', (/** @type {PointerEvent} */ event) => {
            const {x, y} = new DOMPoint(event.clientX, event.clientY).matrixTransform(node.getScreenCTM().inverse());
            moveTo(Math.floor((y - area.y) / height), Math.floor((x - area.x) / width));
        });
        node.addEventListener('keydown', (/** @type {KeyboardEvent} */ event) => {
            const step = {ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
                Home: [0, -columns], End: [0, columns]}[event.key];
            if (!step || event.altKey || event.ctrlKey || event.metaKey)
                return;
            event.preventDefault();
            moveTo(row + step[0], column + step[1]);
        });
        this.node.addEventListener('focusin', () => moveTo(row, column));
        this.node.addEventListener('focusout', leave);
        node.addEventListener('pointerleave', () => document.activeElement === node || leave());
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
