// node perfetto.js ENGINE_BUNDLE <requests >replies
// Run Perfetto's trace processor, which its web UI ships as a worker, on a stream of RPC requests.
const fs = require("fs"), path = require("path"), vm = require("vm");
const bundle = process.argv[2];
const wasm = fs.readFileSync(path.join(path.dirname(bundle), "trace_processor.wasm"));
const worker = {
    console: { ...console, log: console.error }, performance, crypto: require("crypto").webcrypto,
    Uint8Array, TypeError, TextDecoder, WebAssembly, setTimeout, location: { href: "" }, importScripts() {},
    XMLHttpRequest: class { open() {} send() { this.response = wasm; } },
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(bundle, "utf8"), worker);
setTimeout(() => {
    const port = { postMessage: reply => process.stdout.write(reply) };
    worker.onmessage({ data: port });
    port.onmessage({ data: fs.readFileSync(0) });
});
