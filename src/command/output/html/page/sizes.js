// Histograms of the sizes of reads, writes and messages.
import {Chart} from './chart.js';
import {job, report, sum} from './data.js';
import {element, remark} from './elements.js';
import {bytesText, capitalised, counted, countText, percentText} from './format.js';

/** @typedef {{key: string, series: string, title: string, noun: string}} Histogram */

/** @type {Histogram[]} */
const HISTOGRAMS = [
    {key: 'reads', series: 'reads', title: 'POSIX reads', noun: 'call'},
    {key: 'writes', series: 'writes', title: 'POSIX writes', noun: 'call'},
    {key: 'mpi_reads', series: 'reads', title: 'MPI-IO reads', noun: 'call'},
    {key: 'mpi_writes', series: 'writes', title: 'MPI-IO writes', noun: 'call'},
    {key: 'messages', series: 'mpi', title: 'Point-to-point messages', noun: 'message'},
];

/** @param {number} bucket */
function bucketText(bucket) {
    const limit = report.sizes[bucket].up_to;
    return limit === null ? `> ${bytesText(report.sizes[bucket - 1].up_to)}` : `≤ ${bytesText(limit)}`;
}

/**
 * @param {Chart} chart
 * @param {Histogram} histogram
 */
function drawHistogram(chart, {key, series, noun}) {
    /** @type {bigint[]} */
    const counts = report.sizes.map(bucket => bucket[key]);
    const most = counts.reduce((a, b) => a > b ? a : b);
    const [width, left, step] = [chart.width, 96, 17];
    const area = {x: left, y: 4, width: width - left - 1, height: counts.length * step};
    const label = (/** @type {bigint} */ count) => count < 1e9 ? countText(count) : Number(count).toExponential(2);
    const x = d3.scaleLinear([0, Number(most)], [left, width - 12 - 8 * label(most).length]);
    const y = d3.scaleBand(counts.map((_, bucket) => bucketText(bucket)), [area.y, area.y + area.height]);

    counts.forEach((count, bucket) => {
        if (count === 0n)
            return;
        const top = area.y + bucket * step;
        const length = Math.max(3, x(Number(count)) - left);
        chart.rectangle(`mark ${series}`, {x: left, y: top + 2, width: length, height: step - 4});
        chart.text(label(count), left + length + 5, top + step / 2, 'start').attr('class', 'label');
    });
    chart.leftAxis(d3.axisLeft(y).tickSize(0).tickPadding(6), left, 'Size');
    chart.bottomAxis(d3.axisBottom(x).tickValues(x.ticks(2).filter(Number.isInteger)).tickFormat(d3.format('~s')),
        area.y + area.height, capitalised(`${noun}s`));
    const all = Number(sum(report.sizes, key));
    return {area, rows: counts.length, columns: 1, describe: bucket =>
        `${bucketText(bucket)}: ${counted(counts[bucket], noun)}, ${percentText(Number(counts[bucket]) / all)}`};
}

/** @param {Histogram} histogram */
function histogramChart(histogram) {
    return new Chart(histogram.title, chart => drawHistogram(chart, histogram), {widest: 360}).node;
}

export function sizesSection() {
    const filled = HISTOGRAMS.filter(({key}) => sum(report.sizes, key) > 0n);
    const calls = (/** @type {import('./data.js').Row[]} */ rows) => sum(rows, 'reads') + sum(rows, 'writes');
    const others = calls(report.files) - calls(report.sizes);
    const why = job.holds_file_counters ? 'on streams, pipes and sockets' : 'whose sizes only the trace holds';
    const leftOut = others > 0n ? ` Left out: ${counted(others, 'call')} ${why}.` : '';
    const noCalls = job.holds_file_counters ? 'No POSIX read or write of a file was seen, and no message.' :
        'The input holds no counters of sizes, and no message.';
    if (filled.length === 0)
        return [remark(noCalls + leftOut)];
    return [
        remark(`Each bar counts the sizes above the one before it, up to its own.${leftOut}`),
        element('div.panels', ...filled.map(histogramChart)),
    ];
}
