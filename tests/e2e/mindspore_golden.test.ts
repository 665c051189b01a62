// The cases of MindSpore's own offline debugger.
import { readFileSync } from 'node:fs';

import { describe, expect, test } from 'vitest';

import type { Io } from '../../web/src/api/methods';
import type { HitParameter, WatchNode, WatchParameter } from '../../web/src/api/watch';
import type { Dump } from '../../web/src/package/dump';
import { BUILDS, hasShared, sharedPath } from '../support/builds';
import { type DumpFile, writeDump } from '../support/small_dumps';

interface TensorStep {
  op: 'read' | 'stats';
  tensor: { node: string; io: Io; slot: number; iteration: number; rank: number; graph: number };
  expect: { found: boolean; bytes_hex: string; avg: number } & Record<string, unknown>;
}

interface GoldenHit {
  watchpoint_id: number;
  condition: number;
  node: string;
  slot: number;
  rank: number;
  graph: number;
  error_code: number;
  params: HitParameter[];
}

type Step =
  | TensorStep
  | {
      op: 'add_watchpoint';
      id: number;
      condition: number;
      nodes: WatchNode[];
      params: WatchParameter[];
    }
  | { op: 'remove_watchpoint'; id: number }
  | { op: 'check'; iteration: number; expect: { hits: GoldenHit[] } };

interface Golden {
  cases: { id: string; files: DumpFile[]; steps: Step[] }[];
}

const { cases } = hasShared
  ? (JSON.parse(readFileSync(sharedPath('mindspore-golden/cases.json'), 'utf8')) as Golden)
  : { cases: [{ id: 'every case', files: [], steps: [] }] };

function expectRatioNearOne(actual: unknown, wanted: unknown): void {
  expect(Math.abs(Number(actual) / Number(wanted) - 1)).toBeLessThan(1e-12);
}

async function expectTensor(dump: Dump, { op, tensor, expect: wanted }: TensorStep) {
  const reply = dump.call('tensor', { ...tensor, step: tensor.iteration });
  if (!wanted.found) return expect(reply).rejects.toMatchObject({ code: 'not_found' });
  const row = await reply;
  expect(row).toMatchObject({
    dtype: wanted['dtype'],
    shape: wanted['shape'],
    bytes: wanted['size_bytes'],
  });
  if (op === 'read') {
    const values = Float32Array.from(([row.values] as unknown[]).flat(9), Number);
    expect(Buffer.from(values.buffer).toString('hex')).toBe(wanted.bytes_hex);
    return;
  }
  expect(wanted).toMatchObject({
    max: row.max,
    min: row.min,
    count: row.count,
    neg_zero_count: row.negative,
    pos_zero_count: row.positive,
    zero_count: row.zero,
    nan_count: row.nan,
    neg_inf_count: row.neg_inf,
    pos_inf_count: row.pos_inf,
  });
  expectRatioNearOne(row.mean, wanted.avg);
}

async function expectHits(dump: Dump, step: number, wanted: GoldenHit[]) {
  const { watchpoints } = await dump.call('watchpoints.export', {});
  const { hits, unchecked } = await dump.call('check', { step, watchpoints });
  const { conditions } = await dump.call('conditions', {});
  expect(unchecked).toEqual([]);
  expect(hits).toHaveLength(wanted.length);
  wanted.forEach(({ watchpoint_id, condition, node, params, ...rest }, index) => {
    const hit = hits[index];
    expect(hit).toMatchObject({ ...rest, watchpoint: watchpoint_id });
    // These dumps have no graph, so nodes go by the names in their files.
    expect([node, node.split('/').pop(), node.replaceAll('/', '_')]).toContain(hit?.node);
    expect(conditions.find(({ id }) => id === hit?.condition)?.number).toBe(condition);
    expect(hit?.params).toMatchObject(params.map(({ name, value, hit }) => ({ name, value, hit })));
    params.forEach(({ name, disabled, actual_value }, at) => {
      const actual = hit?.params[at]?.actual_value;
      if (name.includes('ratio')) expectRatioNearOne(actual, actual_value);
      else if (!disabled) expect(actual).toBe(actual_value);
    });
  });
}

describe.skipIf(!hasShared).each(BUILDS)('MindSpore’s cases, $name', (build) => {
  test.each(cases)('$id', async ({ files, steps }) => {
    const dump = await build.open(writeDump(files));
    for (const step of steps) {
      if (step.op === 'add_watchpoint') {
        const condition = { id: step.condition, params: step.params };
        await dump.call('watchpoints.add', { id: step.id, condition, watch_nodes: step.nodes });
      } else if (step.op === 'remove_watchpoint') {
        await dump.call('watchpoints.remove', { id: step.id });
      } else if (step.op === 'check') {
        await expectHits(dump, step.iteration, step.expect.hits);
      } else {
        await expectTensor(dump, step);
      }
    }
    await dump.close();
  });
});
