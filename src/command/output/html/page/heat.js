// I/O over time: the whole job's rate, and a heat map by rank for each direction.
import {AXIS_HEIGHT, Chart, legend, rowCount, shades, WIDE} from './chart.js';
import {bytesMoved, job, report, sum} from './data.js';
import {remark, UNCOUNTED} from './elements.js';
import {BYTE_UNITS, bytesText, byteUnitOf, counted, member, ranksText, timeText} from './format.js';
import {UNTIMED} from './time.js';

/** @typedef {{key: 'read' | 'written', series: string, name: string}} Direction */

/** @type {Direction[]} */
const DIRECTIONS = [{key: 'read', series: 'reads', name: 'read'}, {key: 'written', series: 'writes', name: 'written'}];

const columnTime = Number(report.heat_columns[0].time);
const columnCount = Math.max(Math.ceil(Number(job.elapsed) / columnTime), ...report.heat.map(cell => cell.column + 1));
const columnWidth = (WIDE.right - WIDE.left) / columnCount;
const timeScale = d3.scaleLinear([0, columnCount * columnTime], [WIDE.left, WIDE.right]);

/** @param {number} column */
function spanText(column) {
    return `from ${timeText(column * columnTime)} to ${timeText((column + 1) * columnTime)}`;
}

/** @param {Direction[]} directions */
function rateChart(directions) {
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

    const chart = new Chart('Rate of the whole job', WIDE.width, bottom + AXIS_HEIGHT, legend(directions));
    chart.leftAxis(d3.axisLeft(y).ticks(4).tickSize(WIDE.left - WIDE.right).tickPadding(8), WIDE.left,
        `${BYTE_UNITS[power]}/s`);
    columns.forEach((bytes, column) => {
        let base = bottom;
        for (const {key, series} of directions.filter(direction => bytes[direction.key] > 0n)) {
            const height = heightOf(bytes[key]);
            base -= height;
            chart.rectangle(`mark ${series}`, {x: timeScale(column * columnTime), y: base, width: columnWidth, height});
        }
    });
    chart.timeAxis(timeScale, bottom, 'Time since the start');
    chart.makeReadable({x: WIDE.left, y: top, width: WIDE.right - WIDE.left, height: bottom - top}, 1, columnCount,
        (_, column) => `${spanText(column)}: ` +
            directions.map(({key, name}) => `${bytesText(rateOf(columns[column][key]))}/s ${name}`).join(', '));
    return chart.node;
}

/**
 * @param {Direction} direction
 * @param {number} most What the darkest shade must reach, which is the same for both directions.
 */
function heatMap({key, series, name}, most) {
    const [rows] = report.rank_rows;
    const count = rowCount(rows);
    const height = Math.max(4, Math.min(count === 1 ? 44 : 24, Math.floor(200 / count)));
    const area = {x: WIDE.left, y: 6, width: WIDE.right - WIDE.left, height: count * height};
    const y = d3.scaleLinear([0, count], [area.y, area.y + area.height]);
    const shading = shades(most, series);

    const chart = new Chart(`Bytes ${name}, by ${member}`, WIDE.width, y(count) + AXIS_HEIGHT, shading.key);
    chart.rectangle('ground', area);
    for (const cell of report.heat.filter(each => each[key] > 0n)) {
        const box = {x: timeScale(cell.column * columnTime), y: y(cell.row), width: columnWidth, height};
        chart.rectangle(`mark ${series}`, box).attr('fill-opacity', shading.opacityOf(cell[key]));
    }
    chart.timeAxis(timeScale, y(count), 'Time since the start');
    chart.rankAxis(rows, y);
    chart.makeReadable(area, count, columnCount, (row, column) => {
        const cell = report.heat.find(each => each.row === row && each.column === column);
        return `${ranksText(rows, row)}, ${spanText(column)}: ${bytesText(cell ? cell[key] : 0)} ${name}`;
    });
    return chart.node;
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
            'Point at a chart, or use the arrow keys on it, to read its values.',
        ].filter(Boolean).join(' ')),
        rateChart(directions),
        ...directions.map(direction => heatMap(direction, most)),
    ];
}
