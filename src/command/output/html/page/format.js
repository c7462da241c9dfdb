// Numbers and names as people read them.
import {job} from './data.js';

/** @typedef {'bytes' | 'time' | 'count' | 'rate'} Unit */

export const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];

/** @param {number | bigint} count */
export function countText(count) {
    return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** @param {number} value */
function threeDigits(value) {
    return value >= 99.95 ? countText(Math.round(value)) : value.toFixed(value >= 9.995 ? 1 : 2);
}

/**
 * @param {number} bytes
 * @returns {number} An index into BYTE_UNITS.
 */
export function byteUnitOf(bytes) {
    return Math.max(0, BYTE_UNITS.filter((_, power) => bytes >= 1024 ** power).length - 1);
}

/** @param {number | bigint} bytes */
export function bytesText(bytes) {
    const power = byteUnitOf(Number(bytes));
    const value = Number(bytes) / 1024 ** power;
    return `${power === 0 || Number.isInteger(value) ? Math.round(value) : threeDigits(value)} ${BYTE_UNITS[power]}`;
}

/**
 * @param {number} ns
 * @returns {{name: string, ns: number}}
 */
export function timeUnitOf(ns) {
    return ns >= 1e9 ? {name: 's', ns: 1e9} : ns >= 1e6 ? {name: 'ms', ns: 1e6} : {name: 'µs', ns: 1e3};
}

/** @param {number | bigint} ns */
export function timeText(ns) {
    const unit = timeUnitOf(Number(ns));
    if (ns < 1000)
        return Number(ns) === 0 ? '0 s' : `${Math.round(Number(ns))} ns`;
    return `${threeDigits(Number(ns) / unit.ns)} ${unit.name}`;
}

/** @param {number} share */
export function percentText(share) {
    if (share > 0 && share < 0.001)
        return '<0.1%';
    const nearAnEnd = share > 0 && share < 0.1 || share > 0.99 && share < 1;
    return `${(100 * share).toFixed(nearAnEnd ? 1 : 0)}%`;
}

/**
 * @param {bigint} value
 * @param {Unit} unit
 * @param {boolean} exact
 */
export function amountText(value, unit, exact) {
    if (unit === 'count')
        return countText(value);
    if (unit === 'rate')
        return `${amountText(value, 'bytes', exact)}/s`;
    if (unit === 'bytes')
        return exact ? `${countText(value)} B` : bytesText(value);
    const billion = 1000000000n;
    return exact ? `${countText(value / billion)}.${String(value % billion).padStart(9, '0')} s` : timeText(value);
}

/** @param {string} noun */
export function plural(noun) {
    return noun + (noun.endsWith('s') ? 'es' : 's');
}

/**
 * @param {number | bigint} count
 * @param {string} noun
 */
export function counted(count, noun) {
    return `${countText(count)} ${Number(count) === 1 ? noun : plural(noun)}`;
}

/** @param {string} text */
export function capitalised(text) {
    return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Takes the middle out of a text that would make its row too tall.
 * @param {string} text
 */
export function shortened(text) {
    const [longest, start, end] = [160, 40, 80];
    const characters = Array.from(text);
    if (characters.length > longest)
        characters.splice(start, characters.length - start - end, '…');
    return characters.join('');
}

/** What the job's numbered members are called. */
export const member = job.has_ranks ? 'rank' : 'process';

/**
 * @param {import('./data.js').RankRows} rows
 * @param {number} row
 */
export function ranksText(rows, row) {
    const first = row * rows.width;
    const last = Math.min(first + rows.width, rows.ranks) - 1;
    return first === last ? `${member} ${first}` : `${member === 'rank' ? 'ranks' : 'processes'} ${first}–${last}`;
}

/** @param {import('./data.js').Place} place */
export function lineText(place) {
    return place.line === 0 ? place.file || '(site unknown)' : `${place.file}:${place.line}`;
}
