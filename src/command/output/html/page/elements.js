// The page's building blocks. Strings only ever become text nodes, never markup.
import {amountText, shortened} from './format.js';
import {layOut} from './layout.js';

/** @typedef {Node | string | null | false} Child Null and false stand for nothing. */

const exactBox = /** @type {HTMLInputElement} */ (document.getElementById('exact'));

/**
 * @param {string} selector A tag, and classes after dots.
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function element(selector, ...children) {
    const [tag, ...classes] = selector.split('.');
    const node = document.createElement(tag);
    if (classes.length > 0)
        node.classList.add(...classes);
    node.append(...children.filter(child => child !== null && child !== false));
    return node;
}

/**
 * Sets what is between backticks as code.
 * @param {string} text
 * @returns {Child[]}
 */
export function withCode(text) {
    return text.split(/`([^`]+)`/).map((piece, index) => index % 2 === 1 ? element('code', piece) : piece);
}

/** @param {string} text */
export function remark(text) {
    return element('p.quiet', ...withCode(text));
}

export const UNCOUNTED = 'No call was counted; the notes say why.';

/** @param {HTMLDataElement} node */
function spellOut(node) {
    const unit = /** @type {import('./format.js').Unit} */ (node.dataset.unit);
    node.textContent = amountText(BigInt(node.value), unit, exactBox.checked);
    node.title = amountText(BigInt(node.value), unit, true);
}

exactBox.addEventListener('change', () => {
    document.querySelectorAll('data').forEach(spellOut);
    layOut();
});

/**
 * A figure that follows the box "Exact figures".
 * @param {import('./data.js').Amount} value
 * @param {import('./format.js').Unit} unit
 * @param {import('./data.js').Mark} [mark]
 * @returns {HTMLElement}
 */
export function amount(value, unit, mark) {
    if (mark === 'blank')
        return element('span');
    if (value === null || mark === 'at_least' && value === 0n)
        return element('span', 'unknown');
    const node = document.createElement('data');
    node.value = String(value);
    node.dataset.unit = unit;
    spellOut(node);
    return mark ? element('span', mark === 'about' ? '~' : '≥ ', node) : node;
}

/**
 * Shows a long text in short, with a button for the whole of it.
 * @param {string} text
 * @param {(shown: string) => Child} show
 * @param {string} [short] What to start from, if that is not the text itself.
 * @returns {Child}
 */
export function abridged(text, show, short) {
    const brief = shortened(short || text);
    if (brief === text)
        return show(text);
    const [shown, button] = [element('span'), element('button.link.control')];
    const expand = (/** @type {boolean} */ isWhole) => {
        shown.replaceChildren(show(isWhole ? text : brief));
        button.textContent = isWhole ? 'less' : 'more';
        button.setAttribute('aria-expanded', String(isWhole));
    };
    button.addEventListener('click', () => expand(button.getAttribute('aria-expanded') === 'false'));
    expand(false);
    return element('span', shown, ' ', button);
}

/**
 * The folder is set more quietly than the name.
 * @param {string} path
 */
export function pathCode(path) {
    return abridged(path, shown => {
        const name = shown.lastIndexOf('/', shown.length - 2) + 1;
        return element('code', element('span.quiet', shown.slice(0, name)), shown.slice(name));
    });
}

/** @param {import('./data.js').Place} place */
export function functionCode(place) {
    return abridged(place.function, shown => element('code', shown), place.short_function);
}

/**
 * @param {string} name
 * @param {Child} value
 * @param {...Child} detail
 */
export function keyFigure(name, value, ...detail) {
    return element('div', element('dt', name), element('dd.value', value), element('dd.quiet', ...detail));
}
