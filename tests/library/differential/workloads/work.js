// Node's pool of threads writes files, and a child counts lines that it gets through a pipe.
/* eslint-env node */
const { execFileSync } = require('child_process');
const files = require('fs/promises');

async function main() {
    const names = ['part0', 'part1', 'part2'];
    await Promise.all(names.map((name) => files.writeFile(name, `${name}\n`.repeat(100))));
    const parts = await Promise.all(names.map((name) => files.readFile(name)));
    await files.writeFile('result', Buffer.concat(parts));
    const answer = execFileSync('wc', ['-l'], { input: parts[0] });
    console.log(`${parts.length} parts, child says ${answer}`);
}

main();
