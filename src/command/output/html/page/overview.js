// The top of the page: the job, its key figures, the findings, and what was not seen.
import {job, report, totals} from './data.js';
import {amount, element, functionCode, keyFigure, remark, withCode} from './elements.js';
import {capitalised, counted, countText, lineText, member, percentText} from './format.js';

function factsText() {
    const started = new Date(job.started_ms).toISOString().slice(0, 16).replace('T', ' ');
    const others = job.processes - job.mpi_ranks;
    return capitalised([
        job.mpi_ranks > 0 && counted(job.mpi_ranks, 'MPI rank'),
        others > 0 && counted(others, job.mpi_ranks > 0 ? 'other process' : member),
        job.started_ms > 0 && `started ${started} UTC`,
        job.ending,
        job.has_chosen_level ? `level ${job.level}` : `imported from ${job.origin}`,
    ].filter(Boolean).join(' · '));
}

/** @param {{name: string, rank: ?number, time: bigint}} longest */
function timeFigure({name, rank, time}) {
    const hasSeveral = report.rank_rows[0].ranks > 1 && time > 0n;
    const whose = !hasSeveral ? '' : rank === null ? `, per ${member}` : `, on ${member} ${rank}`;
    const measure = !hasSeveral ? 'Time' : rank === null ? 'Mean time' : 'Most time';
    const title = `${measure} in ${name === 'io' ? 'file I/O' : 'MPI'}`;
    const figure = amount(time, 'time', name === 'io' ? totals.marks.write_seconds : undefined);
    if (!job.elapsed || time > job.elapsed)
        return keyFigure(title, figure, `summed over threads${whose}`);
    return keyFigure(title, figure, `${percentText(Number(time) / Number(job.elapsed))} of the run${whose}`);
}

/**
 * @param {'read' | 'write'} verb
 * @param {'read' | 'written'} done
 */
function transferFigures(verb, done) {
    const figure = (/** @type {string} */ key, /** @type {import('./format.js').Unit} */ unit) =>
        amount(totals[key], unit, totals.marks[key]);
    const [calls, rate, storage] = [`${verb}s`, `${verb}_bytes_per_second`, `storage_bytes_${done}`];
    const hasCalls = totals[calls] !== null && !totals.marks[calls];
    const ofStorage = totals[storage] === null ? [] :
        [figure(storage, 'bytes'), verb === 'read' ? ' from storage' : ' to storage'];
    return [
        keyFigure(capitalised(done), figure(`bytes_${done}`, 'bytes'),
            hasCalls && `in ${counted(totals[calls], 'call')}`),
        totals[rate] !== null && keyFigure(`${capitalised(verb)} bandwidth`, figure(rate, 'rate'), ...ofStorage),
    ].filter(Boolean);
}

export function fillHeader() {
    document.title = `${job.command.slice(0, 80)} – iogauge`;
    const heading = document.querySelector('h1');
    heading.textContent = job.command;
    heading.classList.toggle('long', job.command.length > 150);
    document.getElementById('facts').textContent = factsText();
    document.getElementById('key-figures').append(
        keyFigure('Elapsed', amount(job.elapsed, 'time')),
        ...report.longest.map(timeFigure),
        ...transferFigures('read', 'read'),
        ...transferFigures('write', 'written'));
}

const claimTexts = new Map([['saving', 'at stake'], ['rough_saving', 'at stake, roughly'], ['spent', 'spent']]);

/** @param {import('./data.js').Finding} finding */
function findingCard(finding) {
    const filled = element('span');
    filled.style.width = `${Math.min(100, 100 * finding.share)}%`;
    const places = [
        finding.path !== '' && element('span', element('code', finding.path),
            finding.files > 1n && ` and ${counted(finding.files - 1n, 'other file')}`),
        finding.file !== '' && element('span', element('code', lineText(finding)),
            ...finding.function ? [' in ', functionCode(finding)] : []),
        finding.program !== '' && element('code', finding.program),
        finding.rank !== null && report.rank_rows[0].ranks > 1 && `${member} ${finding.rank}`,
    ].filter(Boolean);
    return element('li',
        element('div.stake', element('div.value', amount(finding.seconds, 'time')), element('span.meter', filled),
            element('div.quiet', `${percentText(finding.share)} of the run`),
            element('div.quiet', claimTexts.get(finding.claim) ?? '')),
        element('div', element('h3', capitalised(finding.title)),
            places.length > 0 && element('p.quiet', ...places.flatMap(place => [' · ', place]).slice(1)),
            element('p', finding.evidence),
            element('p', element('strong', 'What to change: '), ...withCode(finding.advice))));
}

function notesPointer() {
    const link = element('a', counted(report.notes.length, 'note'));
    link.setAttribute('href', '#notes');
    return element('p.quiet', 'Read these figures with the ', link, ' on what was not seen.');
}

export function findingsSection() {
    const [{headline, findings, healthy}] = report.verdict;
    const leftOut = findings - report.findings.length;
    return [
        element(healthy ? 'p.headline.healthy' : 'p.headline', ...withCode(capitalised(headline))),
        findings > 0 && element('ol.findings', ...report.findings.map(findingCard)),
        leftOut > 0 && remark(`${countText(leftOut)} smaller ones are left out; \`--view findings\` lists them all.`),
        report.notes.length > 0 && notesPointer(),
    ];
}

export function notesSection() {
    const unseen = job.unseen_read === null ?
        Boolean(job.expects_kernel_account) && remark("The kernel's account of the whole job is not available, so " +
            'it is unknown whether some I/O went unseen.') :
        element('p.quiet', 'The kernel counted ', amount(job.unseen_read, 'bytes'), ' read and ',
            amount(job.unseen_written, 'bytes'), ' written beyond what is shown here',
            job.unseen_is_small ? ', which is no more than loading programs takes.' : '.');
    const notes = report.notes.map(({text}) => element('li', ...withCode(text)));
    const labels = report.labels.map(({name, text}) => `${name}: ${text}`).join(' · ');
    return [
        notes.length > 0 ? element('ul.notes', ...notes) : !unseen && remark('The file reports nothing missing.'),
        unseen,
        labels !== '' && element('p.quiet', labels),
    ];
}
