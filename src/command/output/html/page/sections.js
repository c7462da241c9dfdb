// Adds sections to the page, and their links to its top.
import {element} from './elements.js';

/**
 * @param {{id: string, link: string, title: string}} names
 * @param {import('./elements.js').Child[]} parts
 */
export function addSection({id, link, title}, parts) {
    const section = element('section', element('h2', title), ...parts);
    section.id = id;
    document.querySelector('main').append(section);
    const anchor = element('a', link);
    anchor.setAttribute('href', `#${id}`);
    document.querySelector('nav').append(anchor);
}
