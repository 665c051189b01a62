// One run, rewritten by an independent script, must give the same answers in every form.

import fs from 'node:fs';
import path from 'node:path';

import { describe, expect, test } from 'vitest';

import type { Dump } from '../../web/src/package/dump';
import { BUILDS, fixturePath, python, scratchFolder } from '../support/builds';

const out = scratchFolder();
python('formats/rewrite_run.py', fixturePath('runs/run02.zip'), '1034', out);
const listed = (folder: string) => fs.readdirSync(path.join(out, folder));

async function rowsOf(dump: Dump) {
  const { tensors } = await dump.stats();
  return Object.fromEntries(tensors.map((row) => [`${row.node} ${row.io} ${row.slot}`, row]));
}

async function causeOf(dump: Dump) {
  const { verdict, findings } = await dump.diagnose();
  const { kind, node, step, slot } = findings[0];
  return { verdict, kind, node, step, slot };
}

describe.each(BUILDS)('$name', ({ open }) => {
  const original = open(path.join(out, 'original')).then(async (dump) => ({
    rows: await rowsOf(dump),
    cause: await causeOf(dump),
  }));

  test.each(listed('same'))('%s has the same statistics and diagnosis', async (name) => {
    const dump = await open(path.join(out, 'same', name));
    const { rows, cause } = await original;
    expect(cause.node).toMatch(/\/Log-op116$/);
    expect(await rowsOf(dump)).toEqual(rows);
    expect(await causeOf(dump)).toEqual(cause);
    const { warnings } = await dump.info();
    const cut = { message: expect.stringMatching(/cut off.*Recovered/) };
    expect(warnings).toMatchObject(name.startsWith('cut') ? [cut] : []);
    await dump.close();
  });

  test('the graph gives the host shape of an npy in a device format', async () => {
    const rows = await rowsOf(await open(path.join(out, 'by-graph')));
    expect(Object.keys(rows).length).toBeGreaterThan(5);
    expect((await original).rows).toMatchObject(rows);
  });

  test.each(['rank_0', 'rank_0/LeNet', 'rank_0/LeNet/0/1034'])('opens from %s', async (part) => {
    const info = await (await open(path.join(out, 'original', part))).info();
    const tensors = Object.keys((await original).rows).length;
    expect(info).toMatchObject({ ranks: [0], steps: [1034], tensors });
  });

  test.each(listed('tables'))('statistic.csv saved as %s', async (name) => {
    const dump = await open(path.join(out, 'tables', name));
    const { tensors, warnings } = await dump.stats();
    const expected = Object.values((await original).rows);
    expect(warnings).toEqual([]);
    expect(tensors).toHaveLength(expected.length);
    for (const row of tensors) {
      const { shape, nan, neg_inf, zero, negative, max } = expected.find(
        ({ node, io, slot }) =>
          node.split('/').at(-1) === row.node && io === row.io && slot === row.slot,
      );
      expect(row).toMatchObject({ shape, nan, neg_inf, zero, negative });
      expect(Math.abs(+row.max - +max)).toBeLessThanOrEqual(Math.abs(+max) * 1e-5);
    }
    await dump.close();
  });
});
