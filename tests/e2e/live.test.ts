import { join } from 'node:path';

import { expect, test } from 'vitest';

import { python, scratchFolder } from '../support/builds';
import { FAULTY_STEP, ORIGIN, recorded, Relay, soon } from '../support/live';
import { attach, OVERFLOW, pausedJob } from '../support/live_job';

const flat = (values: unknown) => [values].flat(Infinity);

/** The core prints a float32 in its shortest form, and NumPy the double that it equals. */
const asFloat32 = (values: unknown[]) =>
  values.map((value) => (typeof value === 'number' ? Math.fround(value) : value));

test.each(['Ascend', 'GPU'])('on %s it stops on the hit and names the origin', async (backend) => {
  const { job, trainer } = await pausedJob('--backend', backend, '--version', '9.9');
  expect(await job.state()).toMatchObject({ step: null, backend, version: '9.9', graphs: 1 });
  await job.watchpoints.add(OVERFLOW);
  const stop = await job.continue({ steps: -1 });
  expect(stop).toMatchObject({ state: 'waiting', step: FAULTY_STEP, non_finite: true });
  await soon(() => trainer.events('hit').length).toBe(stop.hits);
  expect((await job.hits()).nodes[0]?.node).toBe(ORIGIN);

  const { verdict, findings } = await job.diagnose();
  expect(verdict).toBe('fault');
  expect(findings[0]).toMatchObject({ node: ORIGIN, step: FAULTY_STEP, kind: 'log_of_zero' });
  const { values } = await job.tensor({ node: ORIGIN });
  expect(asFloat32(flat(values))).toEqual(recorded(ORIGIN, FAULTY_STEP).values);

  expect((await job.terminate()).state).toBe('terminated');
  expect(await trainer.ended).toBe(0);
  expect(trainer.events('failure')).toEqual([]);
  expect((await job.tensor({ node: ORIGIN })).values).toEqual(values);
});

test('weights have their previous value and their true mean', async () => {
  const { job } = await pausedJob('--backend', 'Ascend');
  expect((await job.continue({ steps: 3 })).step).toBe(2);
  for (const step of [1, 2]) {
    const { values } = await job.tensor({ node: 'fc3.bias', step });
    expect(asFloat32(flat(values))).toEqual(recorded('fc3.bias', step).values);
  }
  const { tensors, warnings } = await job.stats({ step: 2 });
  expect(warnings).toEqual([]);
  const mean = tensors.find(({ node }) => node === 'fc1.weight')?.mean;
  expect(mean).toBeCloseTo(recorded('fc1.weight', 2).mean, 9);
});

test('steps by node on GPU, and runs to a named one', async () => {
  const { job } = await pausedJob();
  const first = await job.continue({ level: 'node' });
  const second = await job.continue({ level: 'node' });
  expect(new Set([null, first.node, second.node]).size).toBe(3);
  await expect(job.tensor({ node: ORIGIN })).rejects.toThrow(/does not hold/);
  expect(await job.continue({ level: 'node', node: ORIGIN })).toMatchObject({
    node: ORIGIN,
    step: 0,
  });
  const { values } = await job.tensor({ node: ORIGIN });
  expect(asFloat32(flat(values))).toEqual(recorded(ORIGIN, 0).values);
  await expect(job.continue({ level: 'node', node: 'no/such' })).rejects.toThrow(/no operator/);
});

test('sends only what changed, checks initial weights first, and rechecks', async () => {
  const { job, trainer } = await pausedJob('--backend', 'Ascend');
  const above = (id: string, value: number) => ({
    condition: { id, params: [{ name: 'max_gt', value }] },
  });
  await job.call('watchpoints.remove', { id: (await job.watchpoints.add(OVERFLOW)).id });
  const initial = await job.watchpoints.add(above('weight_initialization', 0));
  const stop = await job.continue();
  expect(stop.step).toBeNull();
  expect(stop.hits).toBeGreaterThan(0);
  expect(await job.continue()).toMatchObject({ step: 0, hits: 0 });

  await job.call('watchpoints.remove', { id: initial.id });
  const large = await job.watchpoints.add({
    ...above('tensor_too_large', -1e9),
    watch_nodes: [ORIGIN],
  });
  expect((await job.recheck()).hits).toBe(1);
  const largest = Math.max(...(recorded(ORIGIN, 0).values as number[]));
  expect((await job.hits()).nodes[0]?.hits[0]?.params).toMatchObject([
    { name: 'max_gt', hit: true, actual_value: largest },
  ]);
  expect(trainer.events('set').map((set) => [set['id'], set['delete']])).toEqual([
    [initial.id, false],
    [large.id, false],
    [initial.id, true],
  ]);
});

test('a run goes on with no client, and the next one gets everything back', async () => {
  const { relay, job, trainer } = await pausedJob('--backend', 'Ascend');
  const { id } = await job.watchpoints.add(OVERFLOW);
  await job.call('control', { mode: 'continue', steps: -1 });
  await job.close();
  await soon(() => trainer.events('pause').at(-1)?.['cur_step']).toBe(FAULTY_STEP);

  const [first, second] = [await attach(relay.address), await attach(relay.address)];
  expect((await first.waitFor('waiting')).hits).toBe(trainer.events('hit').length);
  expect((await first.call('watchpoints.list', {})).watchpoints).toMatchObject([{ id }]);
  expect((await first.search({ text: 'Log-op116' })).nodes[0]?.node).toBe(ORIGIN);

  await first.recheck();
  await soon(async () => (await second.state()).steering).toBe('another');
  await expect(second.continue()).rejects.toThrow(/another client steers/);
  expect((await second.tensor({ node: ORIGIN })).neg_inf).toBeGreaterThan(0);
  await second.takeOver();
  expect((await second.continue()).step).toBe(FAULTY_STEP + 1);
  expect(trainer.events('set')).toHaveLength(1);
});

test('a second job runs unwatched; a finished one is kept until the next starts clean', async () => {
  const { relay, job, trainer } = await pausedJob('--backend', 'Ascend');
  expect(await relay.startJob().ended).toBe(0);
  expect(await job.state()).toMatchObject({ state: 'waiting', backend: 'Ascend' });

  await job.watchpoints.add(OVERFLOW);
  const end = await job.continue({ steps: -1, stop_at_hit: false });
  expect(end).toMatchObject({ state: 'finished', graphs: 1, non_finite: true });
  expect(await trainer.ended).toBe(0);

  relay.startJob();
  expect(await job.waitFor('waiting')).toMatchObject({ backend: 'GPU', step: null, hits: 0 });
  expect((await job.call('watchpoints.list', {})).watchpoints).toEqual([]);
});

test('a watchpoint on all of 100,000 nodes reaches the job whole', async () => {
  const folder = scratchFolder();
  python('live/wide_graph.py', '100000', join(folder, 'graph.pb'));
  const relay = await Relay.start();
  const trainer = relay.startJob('--backend', 'Ascend', '--graph', join(folder, 'graph.pb'));
  const job = await attach(relay.address);
  await job.waitFor('waiting');
  await job.watchpoints.add(OVERFLOW);
  await job.recheck();
  await soon(() => trainer.events('run')).toHaveLength(1);
  const parts = trainer.events('set');
  expect(new Set(parts.map((part) => part['id'])).size).toBe(parts.length);
  expect(parts.reduce((sum, part) => sum + Number(part['nodes']), 0)).toBe(100_000);
  expect(trainer.events('failure')).toEqual([]);
});
