// Decides which rows hold what the reader has typed.

/** @typedef {{text: string, isPhrase: boolean}} Term */

const WORD_CHARACTER = '[\\p{L}\\p{N}\\p{M}]';

/**
 * An accent may be stored as part of its letter or after it, and the two look the same.
 * @param {string} text
 */
function comparable(text) {
    return text.toLowerCase().normalize('NFC');
}

/**
 * Phones turn straight quotes into curly ones, and the closing quote may not have been typed yet.
 * @param {string} typed
 * @returns {Term[]}
 */
function termsOf(typed) {
    return Array.from(typed.matchAll(/["“”„]([^"“”„]*)["“”„]?|\S+/g),
        ([word, phrase]) => ({text: phrase === undefined ? word : phrase, isPhrase: phrase !== undefined}))
        .filter(({text}) => text !== '');
}

/**
 * A phrase must not begin or end inside a word or a number, so that "run 1" does not match "run 10".
 * @param {Term} term
 */
function patternOf({text, isPhrase}) {
    const literal = comparable(text).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    const edge = isPhrase ? `(?!(?<=${WORD_CHARACTER})${WORD_CHARACTER})` : '';
    return new RegExp(edge + literal + edge, 'u');
}

/**
 * Several words are first tried as one phrase. If no row holds that, a row must hold each of them, in any order.
 * @template Item
 * @param {Item[]} rows
 * @param {(row: Item) => string[]} textsOf
 * @param {string} typed
 * @returns {{matches: Item[], sought: string}} `sought` says how the text was taken, and is empty if there is none.
 */
export function filtered(rows, textsOf, typed) {
    const search = (/** @type {Term[]} */ terms) => {
        const patterns = terms.map(patternOf);
        return {
            matches: rows.filter(row =>
                patterns.every(pattern => textsOf(row).some(text => pattern.test(comparable(text))))),
            sought: terms.map(({text}) => `“${text}”`).join(' and '),
        };
    };
    const terms = termsOf(typed);
    const whole = terms.length > 1 && search([{text: typed.trim(), isPhrase: true}]);
    return whole && whole.matches.length > 0 ? whole : search(terms);
}
