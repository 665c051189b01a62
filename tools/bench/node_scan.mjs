// node node_scan.mjs DUMP: the WASM core summarises every tensor, on one thread.

import { open } from '../../build/npm/node.js';

const dump = await open(process.argv[2]);
const { tensors, non_finite } = await dump.call('scan', {});
console.log(JSON.stringify({ tensors, non_finite }));
