// Other people's files, against what their own tools say of them.
// tests/core/formats/reading_test.cc covers the archives, which hold no dump.

import fs from 'node:fs';
import path from 'node:path';

import { describe, expect, test } from 'vitest';

import { BUILDS, hasShared, sharedPath } from '../support/builds';

const FILES = hasShared
  ? JSON.parse(fs.readFileSync(sharedPath('public/facts.json'), 'utf8')).files
  : [];
const cases = (pattern: RegExp) => FILES.filter(({ file }) => pattern.test(file));
const isRefusable = (facts) => 'expect' in facts || /^(void|bytes|str)/.test(facts.dtype);
const REFUSAL = /(object|structured|text) array/;

function expectClose(actual, expected: number, tolerance: number) {
  expect(Math.abs(actual - expected)).toBeLessThanOrEqual(Math.abs(expected) * tolerance + 1e-44);
}

describe.skipIf(!hasShared).each(BUILDS)('$name', ({ open }) => {
  const openPublic = (file: string) => open(sharedPath('public', file));

  test.each(cases(/\.(npy|npz|bin|ckpt|safetensors)$/))('$file', async ({ file, facts }) => {
    const tensors: [string, typeof facts][] = Object.entries(facts.tensors ?? { '': facts });
    if (tensors.every(([, expected]) => isRefusable(expected))) {
      await expect(openPublic(file)).rejects.toThrow(REFUSAL);
      return;
    }
    const dump = await openPublic(file);
    const { tensors: rows, warnings } = await dump.stats();
    expect(rows).toHaveLength(tensors.length);
    for (const [name, expected] of tensors) {
      if (isRefusable(expected)) {
        expect(warnings.find((item) => item.path.endsWith(name)).message).toMatch(REFUSAL);
        continue;
      }
      const row = name ? rows.find(({ node }) => node === name.replace(/\.npy$/, '')) : rows[0];
      expect(row).toMatchObject({ dtype: expected.dtype, shape: expected.shape });
      for (const key of ['nan', 'pos_inf', 'neg_inf']) expect(row[key]).toBe(expected[key] ?? 0);
      if (!('mean' in expected)) continue;
      expectClose(row.min, expected.min, 1e-7);
      expectClose(row.max, expected.max, 1e-7);
      expectClose(row.mean, expected.mean, 1e-9);
      const slice = `[${expected.shape.map(() => ':4').join(',')}]`;
      const { values } = await dump.tensor({ node: row.node, slot: row.slot, slice });
      const first = [values].flat(8).map(Number);
      expected.first.forEach((value, index) => {
        if (Number.isFinite(value)) expectClose(first[index], value, 1e-7);
      });
    }
    await dump.close();
  });

  test.each(cases(/^(?!onnx).*(\.pb|\.meta|\.mindir|_MS)$/))('$file', async ({ file, facts }) => {
    if (facts.expect) {
      await expect(openPublic(file)).rejects.toThrow(/encrypted/);
      return;
    }
    const dump = await openPublic(file);
    const { graphs, tensors } = await dump.info();
    expect(graphs[0].operators).toBe((facts.graphs?.[0] ?? facts).nodes);
    if (file.endsWith('.mindir')) expect(tensors).toBe(facts.parameters);
    expect((await dump.stats()).warnings).toEqual([]);
    await dump.close();
  });

  test.each(cases(/statistic\.csv$/))('$file', async ({ file, facts }) => {
    const { tensors } = await (await openPublic(path.dirname(file))).stats();
    expect(tensors).toHaveLength(facts.rows);
    expect(new Set(tensors.map((row) => row.node)).size).toBe(facts.operators);
    expect(Math.max(...tensors.map((row) => +row.max))).toBe(facts.max);
    expect(Math.min(...tensors.map((row) => +row.min))).toBe(facts.min);
  });

  test.each(cases(/\/dump\.json$/))('$file', async ({ file, facts }) => {
    const dump = await openPublic(path.dirname(file));
    const { tensors, warnings } = await dump.stats();
    expect(warnings).toEqual([]);
    expect(tensors).toHaveLength(facts.tensor_records);
    expect(tensors[0].node.split('/').at(-1)).toBe(facts.first_entry);
    expect((await dump.info()).graphs[0].operators).toBe(facts.entries);
    for (const [spelling, count] of Object.entries(facts.dtypes)) {
      const dtype = spelling.replace('torch.', '').toLowerCase();
      expect(tensors.filter((row) => row.dtype === dtype)).toHaveLength(count as number);
    }
  });

  test.each(cases(/_dump\.json$/).filter(({ file }) => !file.includes('dump_metadata')))(
    '$file is known as settings',
    async ({ file, facts }) => {
      const { verdict, warnings } = await (await openPublic(file)).diagnose();
      expect(verdict).toBe('inconclusive');
      expect(warnings[0].message).toContain(`'${facts.net_name}', iteration '${facts.iteration}'`);
    },
  );

  test.each(cases(/dump_metadata|execution_order/))('$file opens alone', async ({ file }) => {
    expect(await (await openPublic(file)).info()).toMatchObject({ tensors: 0, warnings: [] });
  });
});
