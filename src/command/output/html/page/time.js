// Where the time went: a bar for each rank, and the job's I/O by operation.
import {Chart, legend, rowCount} from './chart.js';
import {job, report, sum, totals} from './data.js';
import {remark, UNCOUNTED} from './elements.js';
import {counted, member, ranksText, timeText} from './format.js';

/** @typedef {import('./data.js').Row} Row */

const PARTS = [
    {series: 'reads', name: 'reads'},
    {series: 'writes', name: 'writes'},
    {series: 'metadata', name: 'metadata'},
    {series: 'syncs', name: 'syncs'},
    {series: 'mpi_io', name: 'MPI-IO itself'},
    {series: 'mpi', name: 'MPI'},
    {series: 'rest', name: 'computing and the rest'},
];

export const isOneMean = report.time_rows[0].width > 1 && rowCount(report.time_rows[0]) === 1;

export const UNTIMED = `At level \`${job.level}\` no clock is read. The default level of \`iogauge run\` shows this.`;

/**
 * @param {Row} row
 * @param {string} series
 */
function meanTime(row, series) {
    return Number(row[series]) / row.ranks;
}

const parts = PARTS.filter(({series}) => sum(report.times, series) > 0n);

/** @param {Chart} chart */
function drawTimes(chart) {
    const {left, right} = chart;
    const [rows] = report.time_rows;
    const count = rowCount(rows);
    const top = 20;
    const bottom = top + count * Math.max(5, Math.min(28, Math.floor(260 / count)));
    const whole = (/** @type {Row} */ row) => d3.sum(parts.map(({series}) => meanTime(row, series)));
    const end = Math.max(1, Number(job.elapsed), ...report.times.map(whole));
    const x = d3.scaleLinear([0, end], [left, right]);
    const y = d3.scaleLinear([0, count], [top, bottom]);
    const gap = count > 32 ? 1 : count > 8 ? 2 : 6;

    for (const row of report.times) {
        let start = 0;
        for (const {series} of parts.filter(part => row[part.series])) {
            const next = start + meanTime(row, series);
            chart.rectangle(`mark ${series}`,
                {x: x(start), y: y(row.row) + gap / 2, width: x(next) - x(start), height: y(1) - y(0) - gap});
            start = next;
        }
    }
    if (job.elapsed) {
        const at = x(Number(job.elapsed));
        chart.svg.append('line').attr('class', 'end').attr('x1', at).attr('x2', at).attr('y1', 4).attr('y2', bottom);
        const hasRoom = at > left + 70;
        chart.text('elapsed', at + (hasRoom ? -6 : 6), 9, hasRoom ? 'end' : 'start');
    }
    chart.timeAxis(x, bottom, rows.width > 1 ? `Mean time of a ${member}` : 'Time');
    if (isOneMean)
        chart.text('all', left - 9, y(0.5), 'end');
    else
        chart.rankAxis(rows, y);
    const describe = (/** @type {number} */ index) => {
        const row = report.times.find(each => each.row === index);
        if (!row)
            return `${ranksText(rows, index)}: no data`;
        const times = PARTS.filter(part => parts.includes(part) || row[part.series] === null).map(({series, name}) =>
            `${name} ${row[series] === null ? 'unknown' : timeText(meanTime(row, series))}`);
        return `${ranksText(rows, index)}${row.program && ` (${row.program})`}: ${times.join(', ')}`;
    };
    return {area: {x: left, y: top, width: right - left, height: bottom - top}, rows: count, columns: 1, describe};
}

function timeRemark() {
    const [rows] = report.time_rows;
    const all = counted(rows.ranks, member);
    const ofRanks = PARTS.slice(0, 4).reduce((total, {series}) => total + sum(report.times, series), 0n);
    const ofJob = ['read', 'write', 'metadata', 'sync'].map(kind => totals[`${kind}_seconds`] || 0n);
    const ofNone = ofJob.reduce((total, time) => total + time) - ofRanks;
    const onPipes = sum(report.operations, 'pipe_seconds');
    return remark([
        `Times are summed over a ${member}'s threads. The rest includes sleeping and whatever was not measured.`,
        isOneMean && `Shared files are known only in sum, so the bar is the mean of ${all}.`,
        !isOneMean && rows.width > 1 && `${all} are folded into bars of ${rows.width}, each their mean.`,
        job.mpi_ranks > 0 && report.times.some(row => row.mpi === null) &&
            'Where only messages were logged, the time in MPI is unknown.',
        report.times.some(row => row.rest === null) && 'A bar whose rest is unknown stops short.',
        ofNone > 0n && `${timeText(ofNone)} of I/O belongs to no single ${member}, and is in no bar.`,
        onPipes > 0n && `The calls include ${timeText(onPipes)} on pipes, sockets and terminals.`,
    ].filter(Boolean).join(' '));
}

export function timeSection() {
    if (!job.has_counts && report.times.length === 0)
        return [remark(UNCOUNTED)];
    if (!job.timed)
        return [remark(UNTIMED)];
    if (report.times.length === 0)
        return [];
    return [timeRemark(), new Chart(`Time by ${member}`, drawTimes, {key: legend(parts)}).node];
}
