// Opens a graph file with the JavaScript package and prints how long each request took.
// Usage: node open_graph.mjs PACKAGE_ENTRY GRAPH_FILE

import { pathToFileURL } from 'node:url';

const [entry, graph] = process.argv.slice(2);
const { open } = await import(pathToFileURL(entry).href);

async function seconds(action) {
  const start = performance.now();
  await action();
  return (performance.now() - start) / 1000;
}

/** The slowest of these requests, each at the quickest of a few tries. */
async function slowest(method, paramsList) {
  let worst = 0;
  for (const params of paramsList) {
    const tries = [];
    for (let n = 0; n < 5; n++) tries.push(await seconds(() => dump.call(method, params)));
    worst = Math.max(worst, Math.min(...tries));
  }
  return worst;
}

let dump;
const ready = await seconds(async () => {
  dump = await open(graph);
  await dump.call('graph.scope', {});
});
const search = await slowest(
  'search',
  ['matmul', '7-EncoderLayer/ffn', 'no such node'].map((text) => ({ text, limit: 100 })),
);
const layers = 'Default/network-WithLossCell/_backbone-Transformer/encoder-Encoder/layers-CellList';
const scope = await slowest(
  'graph.scope',
  ['', 'Default', 'Default/optimizer-Adam', layers, `${layers}/[1-100]`].map((path) => ({ path })),
);
await dump.close();
console.log(JSON.stringify({ ready, search, scope }));
