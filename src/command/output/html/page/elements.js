// The page's building blocks. Strings only ever become text nodes, never markup.
import {amountText} from './format.js';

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

exactBox.addEventListener('change', () => document.querySelectorAll('data').forEach(spellOut));

/**
 * A figure that follows the box "Exact figures".
 * @param {import('./data.js').Amount} value
 * @param {import('./format.js').Unit} unit
 * @param {number} [atLeast] Whether it is only what was seen.
 * @returns {HTMLElement}
 */
export function amount(value, unit, atLeast) {
    if (value === null || atLeast && value === 0n)
        return element('span', 'unknown');
    const node = document.createElement('data');
    node.value = String(value);
    node.dataset.unit = unit;
    spellOut(node);
    return atLeast ? element('span', '≥ ', node) : node;
}

/**
 * @param {string} name
 * @param {Child} value
 * @param {...Child} detail
 */
export function keyFigure(name, value, ...detail) {
    return element('div', element('dt', name), element('dd.value', value), element('dd.quiet', ...detail));
}
