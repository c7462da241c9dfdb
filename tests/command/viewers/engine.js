// Runs Perfetto's trace processor, which is built as a browser's worker, between standard input and output.
// Usage: node engine.js FOLDER
/* eslint-env node */
'use strict';
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));

class LocalRequest {
    open(method, name) {
        this.name = name;
    }
    send() {
        this.response = read(path.basename(this.name));
    }
}

global.self = global;
global.XMLHttpRequest = LocalRequest;
global.importScripts = () => {};
global.location = new URL('file:///');
vm.runInThisContext(read('engine_bundle.js').toString());

// The engine is ready once its promises have settled.
setImmediate(() => {
    const port = {postMessage: (reply) => process.stdout.write(reply)};
    global.onmessage({data: port});
    process.stdin.on('data', (request) => port.onmessage({data: request}));
});
