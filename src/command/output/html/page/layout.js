// Charts and tables adapt to the width that they are given, which is known only once they are in the page.

/** @type {((forPaper: boolean) => void)[]} */
const fitters = [];

/** @param {(forPaper: boolean) => void} fit */
export function onLayout(fit) {
    fitters.push(fit);
}

export function layOut(forPaper = false) {
    fitters.forEach(fit => fit(forPaper));
}

window.addEventListener('resize', () => layOut());
window.addEventListener('beforeprint', () => layOut(true));
window.addEventListener('afterprint', () => layOut());
