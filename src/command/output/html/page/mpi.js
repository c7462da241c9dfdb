// MPI: the efficiencies, the functions, and who sent how much to whom.
import {Chart, rankTicks, rowCount, shades} from './chart.js';
import {job, report} from './data.js';
import {element, keyFigure, remark} from './elements.js';
import {bytesText, counted, percentText, ranksText} from './format.js';
import {columnsOf, table} from './table.js';

function efficiencyFigures() {
    const [known] = report.efficiencies;
    if (!known)
        return remark('The efficiencies need each rank timed, in one thread, from `MPI_Init` to `MPI_Finalize`.');
    return element('dl.key-figures',
        keyFigure('Parallel efficiency', percentText(known.parallel), 'load balance × communication'),
        keyFigure('Load balance', percentText(known.load_balance), 'mean ÷ longest time outside MPI'),
        keyFigure('Communication efficiency', percentText(known.communication), 'longest time outside MPI ÷ the run'));
}

function functionsTable() {
    const columns = columnsOf('functions', {function: row => element('code', row.function)});
    return table({noun: 'function', rows: report.functions, sortBy: ['seconds', 'calls'], columns});
}

/**
 * @param {Chart} chart
 * @param {(bytes: bigint) => number} opacityOf
 */
function drawMatrix(chart, opacityOf) {
    const [rows] = report.matrix_rows;
    const count = rowCount(rows);
    const step = Math.min(48, (chart.right - chart.left) / count);
    const area = {x: chart.left, y: 8, width: count * step, height: count * step};
    const x = d3.scaleLinear([0, count], [area.x, area.x + area.width]);
    const y = d3.scaleLinear([0, count], [area.y, area.y + area.height]);
    chart.rectangle('ground', area);
    const side = step > 10 ? step - 1 : step;
    for (const cell of report.matrix) {
        chart.rectangle('mark mpi', {x: x(cell.column), y: y(cell.row), width: side, height: side})
            .attr('fill-opacity', opacityOf(cell.bytes));
    }
    chart.leftAxis(rankTicks(d3.axisLeft(y), rows, 18), area.x, 'Sender');
    chart.bottomAxis(rankTicks(d3.axisBottom(x), rows, 9 * String(rows.ranks).length + 12), y(count), 'Receiver');
    const describe = (/** @type {number} */ row, /** @type {number} */ column) => {
        const cell = report.matrix.find(each => each.row === row && each.column === column);
        const sent = cell ? `${bytesText(cell.bytes)} in ${counted(cell.messages, 'message')}` : 'nothing';
        return `${ranksText(rows, row)} to ${ranksText(rows, column)}: ${sent}`;
    };
    return {area, rows: count, columns: count, describe};
}

function matrixChart() {
    const {opacityOf, key} = shades(d3.max(report.matrix.map(cell => Number(cell.bytes))), 'mpi');
    const {node} = new Chart('Bytes sent from rank to rank', chart => drawMatrix(chart, opacityOf), {key, widest: 560});
    node.classList.add('matrix');
    return node;
}

function matrixPart() {
    if (report.matrix.length === 0)
        return [remark('No point-to-point message was seen, so there is no communication matrix.')];
    const [rows] = report.matrix_rows;
    const folded = ` ${counted(rows.ranks, 'rank')} are folded into blocks of ${rows.width}, each their sum.`;
    return [matrixChart(), remark(`Only point-to-point messages are drawn.${rows.width > 1 ? folded : ''}`)];
}

export function mpiSection() {
    if (job.mpi_ranks > 0)
        return [efficiencyFigures(), report.functions.length > 0 && functionsTable(), ...matrixPart()];
    if (!job.holds_mpi_calls)
        return [remark('This file holds no MPI messages. Run the job under `iogauge run` to see them.')];
    return [remark(job.trapped ? 'Trapping sees only system calls. Run without `--trap` to see MPI.' :
        'No MPI call was seen. Those of a statically linked MPI cannot be.')];
}
