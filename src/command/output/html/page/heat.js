// I/O over time: the rates by file system, and a heat map by rank for each direction.
import {Chart, legend, rowCount, shades} from './chart.js';
import {job, report, sum, totals} from './data.js';
import {remark, UNCOUNTED} from './elements.js';
import {BYTE_UNITS, bytesText, byteUnitOf, counted, countText, member, ranksText, timeText} from './format.js';
import {UNTIMED} from './time.js';

/** @typedef {{key: 'read' | 'written' | 'metadata', series: string, title: string}} Measure */
/** @typedef {{index: number, series: string, name: string}} Layer One file system's part of a chart. */

/** @type {Measure[]} */
const MEASURES = [
    {key: 'read', series: 'reads', title: 'Bytes read'},
    {key: 'written', series: 'writes', title: 'Bytes written'},
    {key: 'metadata', series: 'metadata', title: 'Metadata calls'},
];
const LONGEST_NAME = 40;

const columnTime = Number(report.heat_columns[0].time);
const columnCount = Math.max(Math.ceil(Number(job.elapsed) / columnTime),
    ...report.timeline.map(cell => cell.column + 1));

/** @param {number} column */
function spanText(column) {
    return `from ${timeText(column * columnTime)} to ${timeText((column + 1) * columnTime)}`;
}

/** @param {Chart} chart */
function columnsIn({left, right}) {
    return {
        columnWidth: (right - left) / columnCount,
        timeScale: d3.scaleLinear([0, columnCount * columnTime], [left, right]),
    };
}

/**
 * @param {Chart} chart
 * @param {Measure['key']} key
 * @param {Layer[]} layers
 */
function drawRates(chart, key, layers) {
    const {left, right} = chart;
    const {columnWidth, timeScale} = columnsIn(chart);
    const columns = d3.range(columnCount)
        .map(column => report.timeline.filter(cell => cell.column === column && cell[key] > 0n));
    const layerOf = (/** @type {{series: number}} */ cell) => layers.find(({index}) => index === cell.series);
    const rateOf = (/** @type {bigint} */ amount) => Number(amount) * 1e9 / columnTime;
    const most = d3.max(columns, cells => rateOf(sum(cells, key)));
    const isBytes = key !== 'metadata';
    const power = isBytes ? byteUnitOf(most) : 0;
    const [top, bottom] = [10, 94];
    const y = d3.scaleLinear([0, most / 1024 ** power], [bottom, top]).nice(3);

    const axis = d3.axisLeft(y).ticks(3).tickFormat(most >= 1000 && !isBytes ? d3.format('~s') : null)
        .tickSize(left - right).tickPadding(6);
    chart.leftAxis(axis, left, `${isBytes ? BYTE_UNITS[power] : 'Calls'}/s`);
    columns.forEach((cells, column) => {
        let base = bottom;
        for (const cell of cells) {
            const height = Math.max(1, bottom - y(rateOf(cell[key]) / 1024 ** power));
            base -= height;
            chart.rectangle(`mark ${layerOf(cell).series}`,
                {x: timeScale(column * columnTime), y: base, width: columnWidth, height});
        }
    });
    chart.timeAxis(timeScale, bottom, 'Time since the start');
    const textOf = (/** @type {bigint} */ amount) => isBytes ? bytesText(amount) : counted(amount, 'call');
    const describe = (/** @type {number} */ _, /** @type {number} */ column) => {
        const all = sum(columns[column], key);
        const rate = isBytes ? bytesText(rateOf(all)) : countText(Math.round(rateOf(all)));
        const parts = layers.length === 1 ? [] :
            columns[column].map(cell => ` · ${layerOf(cell).name}: ${textOf(cell[key])}`);
        return `${spanText(column)}: ${textOf(all)}, or ${rate}/s${parts.join('')}`;
    };
    const area = {x: left, y: top, width: right - left, height: bottom - top};
    return {area, rows: 1, columns: columnCount, describe};
}

/** @param {Measure} measure */
function rateChart({key, series, title}) {
    const isUsed = (/** @type {number} */ index, /** @type {Measure[]} */ measures) =>
        report.timeline.some(cell => cell.series === index && measures.some(measure => cell[measure.key] > 0n));
    const all = report.timeline_series.map(({name}, index) => ({index, series: `system-${index}`,
        name: name.length > LONGEST_NAME ? `…${name.slice(-LONGEST_NAME)}` : name}));
    // With only one file system, the colours are free to tell the charts apart.
    const isOnly = all.filter(({index}) => isUsed(index, MEASURES)).length === 1;
    const layers = all.filter(({index}) => isUsed(index, [{key, series, title}]))
        .map(layer => isOnly ? {...layer, series} : layer);
    return new Chart(job.holds_operations ? `${title}, by file system` : title, chart => drawRates(chart, key, layers),
        {key: job.holds_operations ? legend(layers) : undefined}).node;
}

/**
 * @param {Measure} direction
 * @param {number} most What the darkest shade must reach, which is the same for both directions.
 */
function heatMap({key, series, title}, most) {
    const [rows] = report.rank_rows;
    const count = rowCount(rows);
    const height = Math.max(4, Math.min(24, Math.floor(200 / count)));
    const shading = shades(most, series);
    const describe = (/** @type {number} */ row, /** @type {number} */ column) => {
        const cell = report.heat.find(each => each.row === row && each.column === column);
        return `${ranksText(rows, row)}, ${spanText(column)}: ${bytesText(cell ? cell[key] : 0)} ${key}`;
    };
    return new Chart(`${title}, by ${member}`, chart => {
        const {columnWidth, timeScale} = columnsIn(chart);
        const area = {x: chart.left, y: 6, width: chart.right - chart.left, height: count * height};
        const y = d3.scaleLinear([0, count], [area.y, area.y + area.height]);
        chart.rectangle('ground', area);
        for (const cell of report.heat.filter(each => each[key] > 0n)) {
            const box = {x: timeScale(cell.column * columnTime), y: y(cell.row), width: columnWidth, height};
            chart.rectangle(`mark ${series}`, box).attr('fill-opacity', shading.opacityOf(cell[key]));
        }
        chart.timeAxis(timeScale, y(count), 'Time since the start');
        chart.rankAxis(rows, y);
        return {area, rows: count, columns: columnCount, describe};
    }, {key: shading.key}).node;
}

export function heatSection() {
    const moved = (totals.bytes_read || 0n) + (totals.bytes_written || 0n);
    const measures = MEASURES.filter(({key}) => sum(report.timeline, key) > 0n);
    if (measures.length === 0) {
        if (moved === 0n)
            return [remark(job.has_counts ? 'No bytes were seen to be read or written.' : UNCOUNTED)];
        return [remark(job.timed ? 'The input does not say when its bytes were moved.' : UNTIMED)];
    }
    const [rows] = report.rank_rows;
    const directions = MEASURES.filter(({key}) => rows.ranks > 1 && sum(report.heat, key) > 0n);
    const placed = sum(report.timeline, 'read') + sum(report.timeline, 'written');
    const most = d3.max(report.heat.flatMap(({read, written}) => [Number(read), Number(written)]));
    return [
        remark([
            `Each column is ${timeText(columnTime)}.`,
            job.heat_is_estimated && "This is an estimate: an untraced file's bytes are spread over its time in use.",
            rows.width > 1 && `${counted(rows.ranks, member)} are folded into rows of ${rows.width}, each their sum.`,
            placed !== moved && `The charts hold ${bytesText(placed)}, and the job's totals ${bytesText(moved)}.`,
            'Point at a chart, tap it, or use the arrow keys on it, to read its values.',
        ].filter(Boolean).join(' ')),
        ...measures.map(rateChart),
        ...directions.map(direction => heatMap(direction, most)),
    ];
}
