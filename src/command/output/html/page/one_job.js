// Lays out the page of one job.
import {report} from './data.js';
import {element} from './elements.js';
import {capitalised} from './format.js';
import {heatSection} from './heat.js';
import {layOut} from './layout.js';
import {filesSection, fileSystemsSection, operationsSection, regionsSection, sitesSection, viewSection}
    from './listings.js';
import {mpiSection} from './mpi.js';
import {fillHeader, findingsSection, notesSection} from './overview.js';
import {addSection} from './sections.js';
import {sizesSection} from './sizes.js';
import {timeSection} from './time.js';
import {foldersSection, processesSection} from './trees.js';

const SECTIONS = [
    {id: 'findings', link: 'Findings', title: 'Findings', content: findingsSection},
    {id: 'time', link: 'Time', title: 'Where the time went', content: timeSection},
    {id: 'processes', link: 'Processes', title: 'Processes', content: processesSection},
    {id: 'heat', link: 'Timeline', title: 'I/O over time', content: heatSection},
    {id: 'operations', link: 'Operations', title: 'Operations', content: operationsSection},
    {id: 'sizes', link: 'Sizes', title: 'Sizes', content: sizesSection},
    {id: 'filesystems', link: 'File systems', title: 'File systems', content: fileSystemsSection},
    {id: 'folders', link: 'Folders', title: 'Folders', content: foldersSection},
    {id: 'files', link: 'Files', title: 'Files', content: filesSection},
    {id: 'mpi', link: 'MPI', title: 'MPI', content: mpiSection},
    {id: 'sites', link: 'Source', title: 'Source lines', content: sitesSection},
    {id: 'regions', link: 'States', title: 'Timer states', content: regionsSection},
    ...report.views.map(view => {
        const title = capitalised(view.name);
        return {id: view.name, link: title, title, content: () => viewSection(view)};
    }),
];

fillHeader();
// What has nothing to show gets no section. If it has a remark on why that is, the remark follows the notes.
const absent = element('dl.absent');
for (const names of SECTIONS) {
    const parts = names.content().filter(Boolean);
    if (parts.length === 1 && parts[0].matches('p.quiet'))
        absent.append(element('dt', names.title), element('dd', parts[0]));
    else if (parts.length > 0)
        addSection(names, parts);
}
addSection({id: 'notes', link: 'Notes', title: 'Notes, and what was not seen'}, [...notesSection(), absent]);
layOut();
