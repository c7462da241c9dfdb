// Lays out the page of `iogauge jobs report`.
import {report} from './data.js';
import {element, withCode} from './elements.js';
import {capitalised} from './format.js';
import {layOut} from './layout.js';
import {viewSection} from './listings.js';
import {addSection} from './sections.js';

document.title = 'Jobs – iogauge';
document.querySelector('h1').textContent = report.heading[0].text;
for (const view of report.views) {
    const title = view.name === 'filesystems' ? 'File systems' : capitalised(view.name);
    const parts = viewSection(view).filter(Boolean);
    if (parts.length > 0)
        addSection({id: view.name, link: title, title}, parts);
}
if (report.notes.length > 0) {
    const notes = report.notes.map(({text}) => element('li', ...withCode(text)));
    addSection({id: 'notes', link: 'Notes', title: 'Notes'}, [element('ul.notes', ...notes)]);
}
layOut();
