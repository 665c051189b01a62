// node node_scan.mjs DUMP: the WASM core summarises every tensor, on one thread.
// Like numpy_scan.py's, its `seconds` leave out the start of the interpreter.

const start = performance.now();
const { open } = await import('../../build/npm/node.js');
const dump = await open(process.argv[2]);
const { tensors, non_finite } = await dump.call('scan', {});
console.log(JSON.stringify({ tensors, non_finite, seconds: (performance.now() - start) / 1000 }));
