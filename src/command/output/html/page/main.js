// Lays out the page.
import {report} from './data.js';
import {element} from './elements.js';
import {capitalised} from './format.js';
import {heatSection} from './heat.js';
import {layOut} from './layout.js';
import {filesSection, regionsSection, sitesSection, viewSection} from './listings.js';
import {mpiSection} from './mpi.js';
import {fillHeader, findingsSection, notesSection} from './overview.js';
import {sizesSection} from './sizes.js';
import {timeSection} from './time.js';

const SECTIONS = [
    {id: 'findings', link: 'Findings', title: 'Findings', content: findingsSection},
    {id: 'time', link: 'Time', title: 'Where the time went', content: timeSection},
    {id: 'heat', link: 'Timeline', title: 'I/O over time', content: heatSection},
    {id: 'sizes', link: 'Sizes', title: 'Sizes', content: sizesSection},
    {id: 'files', link: 'Files', title: 'Files', content: filesSection},
    {id: 'mpi', link: 'MPI', title: 'MPI', content: mpiSection},
    {id: 'sites', link: 'Source', title: 'Source lines', content: sitesSection},
    {id: 'regions', link: 'States', title: 'Timer states', content: regionsSection},
    ...report.views.filter(view => report[`view_${view.name}`].length > 0).map(view => {
        const title = capitalised(view.name);
        return {id: view.name, link: title, title, content: () => viewSection(view)};
    }),
    {id: 'notes', link: 'Notes', title: 'Notes, and what was not seen', content: notesSection},
];

fillHeader();
for (const {id, link, title, content} of SECTIONS) {
    const section = element('section', element('h2', title), ...content());
    section.id = id;
    section.classList.toggle('empty', id !== 'notes' && Boolean(section.querySelector('h2 + p.quiet:last-child')));
    document.querySelector('main').append(section);
    const anchor = element('a', link);
    anchor.setAttribute('href', `#${id}`);
    document.querySelector('nav').append(anchor);
}
layOut();
