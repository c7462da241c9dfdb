// I/O over time: the whole job's rate, and a heat map by rank for each direction.
import {Chart, legend, rowCount, shades} from './chart.js';
import {bytesMoved, job, report, sum} from './data.js';
import {remark, UNCOUNTED} from './elements.js';
import {BYTE_UNITS, bytesText, byteUnitOf, counted, member, ranksText, timeText} from './format.js';
import {UNTIMED} from './time.js';

/** @typedef {{key: 'read' | 'written', series: string, name: string}} Direction */

/** @type {Direction[]} */
const DIRECTIONS = [{key: 'read', series: 'reads', name: 'read'}, {key: 'written', series: 'writes', name: 'written'}];

const columnTime = Number(report.heat_columns[0].time);
const columnCount = Math.max(Math.ceil(Number(job.elapsed) / columnTime), ...report.heat.map(cell => cell.column + 1));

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
 * @param {Direction[]} directions
 */
function drawRates(chart, directions) {
    const {left, right} = chart;
    const {columnWidth, timeScale} = columnsIn(chart);
    const columns = d3.range(columnCount).map(() => ({read: 0n, written: 0n}));
    for (const cell of report.heat)
        for (const {key} of directions)
            columns[cell.column][key] += cell[key];
    const rateOf = (/** @type {bigint} */ bytes) => Number(bytes) * 1e9 / columnTime;
    const most = d3.max(columns.map(({read, written}) => rateOf(read + written)));
    const power = byteUnitOf(most);
    const [top, bottom] = [10, 130];
    const y = d3.scaleLinear([0, most / 1024 ** power], [bottom, top]).nice(4);
    const heightOf = (/** @type {bigint} */ bytes) => Math.max(1, bottom - y(rateOf(bytes) / 1024 ** power));

    chart.leftAxis(d3.axisLeft(y).ticks(4).tickSize(left - right).tickPadding(8), left, `${BYTE_UNITS[power]}/s`);
    columns.forEach((bytes, column) => {
        let base = bottom;
        for (const {key, series} of directions.filter(direction => bytes[direction.key] > 0n)) {
            const height = heightOf(bytes[key]);
            base -= height;
            chart.rectangle(`mark ${series}`, {x: timeScale(column * columnTime), y: base, width: columnWidth, height});
        }
    });
    chart.timeAxis(timeScale, bottom, 'Time since the start');
    return {area: {x: left, y: top, width: right - left, height: bottom - top}, rows: 1, columns: columnCount,
        describe: (_, column) => `${spanText(column)}: ` +
            directions.map(({key, name}) => `${bytesText(rateOf(columns[column][key]))}/s ${name}`).join(', ')};
}

/**
 * @param {Direction} direction
 * @param {number} most What the darkest shade must reach, which is the same for both directions.
 */
function heatMap({key, series, name}, most) {
    const [rows] = report.rank_rows;
    const count = rowCount(rows);
    const height = Math.max(4, Math.min(count === 1 ? 44 : 24, Math.floor(200 / count)));
    const shading = shades(most, series);
    const describe = (/** @type {number} */ row, /** @type {number} */ column) => {
        const cell = report.heat.find(each => each.row === row && each.column === column);
        return `${ranksText(rows, row)}, ${spanText(column)}: ${bytesText(cell ? cell[key] : 0)} ${name}`;
    };
    return new Chart(`Bytes ${name}, by ${member}`, chart => {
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
    const moved = (bytesMoved('reads') || 0n) + (bytesMoved('writes') || 0n);
    if (report.heat.length === 0) {
        if (moved === 0n)
            return [remark(report.operations.length > 0 ? 'No bytes were seen to be read or written.' : UNCOUNTED)];
        return [remark(job.timed ? 'The input does not say when its bytes were moved.' : UNTIMED)];
    }
    const [rows] = report.rank_rows;
    const directions = DIRECTIONS.filter(({key}) => sum(report.heat, key) > 0n);
    const placed = sum(report.heat, 'read') + sum(report.heat, 'written');
    const most = d3.max(report.heat.flatMap(({read, written}) => [Number(read), Number(written)]));
    return [
        remark([
            `Each column is ${timeText(columnTime)}.`,
            job.heat_is_estimated && "This is an estimate: an untraced file's bytes are spread over its time in use.",
            rows.width > 1 && `${counted(rows.ranks, member)} are folded into rows of ${rows.width}, each their sum.`,
            placed !== moved && `The charts hold ${bytesText(placed)}, and the job's totals ${bytesText(moved)}.`,
            'Point at a chart, tap it, or use the arrow keys on it, to read its values.',
        ].filter(Boolean).join(' ')),
        new Chart('Rate of the whole job', chart => drawRates(chart, directions), {key: legend(directions)}).node,
        ...directions.map(direction => heatMap(direction, most)),
    ];
}
