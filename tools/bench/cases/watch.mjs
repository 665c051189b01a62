// watch.mjs PACKAGE DUMP: times a scan, then the same watchpoint with other thresholds.
import { performance } from 'node:perf_hooks';
import process from 'node:process';
import { pathToFileURL } from 'node:url';

const [entry, path] = process.argv.slice(2);
const dump = await (await import(pathToFileURL(entry).href)).open(path);

async function millisecondsOf(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

const scanMs = await millisecondsOf(() => dump.call('scan', {}));
const conditionAt = (value) => ({ id: 'tensor_too_large', params: [{ name: 'max_gt', value }] });
const { id } = await dump.watchpoints.add({ condition: conditionAt(5) });
const times = [];
for (const threshold of [4.5, 4, 3.5, 3, 2.5]) {
  const change = async () => {
    await dump.call('watchpoints.update', { id, condition: conditionAt(threshold) });
    await dump.call('hits', { limit: 100 });
  };
  times.push(await millisecondsOf(change));
}
const median = times.sort((a, b) => a - b)[2];
const { tensors } = await dump.info();
process.stdout.write(JSON.stringify({ tensors, scan_ms: scanMs, threshold_ms: median }));
await dump.close();
