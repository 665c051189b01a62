// Damage in an archive must not pass for a fault of the training run.

import path from 'node:path';

import { describe, expect, test } from 'vitest';

import { BUILDS, python, runCli, scratchFolder } from '../support/builds';
import { startNginx } from '../support/nginx';

const folder = scratchFolder();
python('formats/flipped_bits.py', folder);
const made = (name: string) => path.join(folder, name);
const wrongCrcOf = (file: RegExp) => [
  { path: expect.stringMatching(file), message: expect.stringContaining('CRC') },
];

describe.each(BUILDS)('$name', ({ open }) => {
  test.each([
    ['small.zip', /Mul-op2/],
    ['large.zip', /Mul-op2/],
    ['state.pt', /state.pt/],
  ])('a NaN that is damage to %s is no fault', async (name, file) => {
    expect(await (await open(made(name))).diagnose()).toMatchObject({
      verdict: 'inconclusive',
      findings: [],
      warnings: wrongCrcOf(file),
    });
  });

  test('a NaN with the right CRC is one', async () => {
    const { verdict, warnings } = await (await open(made('truly-nan.zip'))).diagnose();
    expect({ verdict, warnings }).toEqual({ verdict: 'fault', warnings: [] });
  });

  test('an input that the evidence quotes is checked too', async () => {
    expect(await (await open(made('input.zip'))).diagnose()).toMatchObject({
      verdict: 'fault',
      warnings: wrongCrcOf(/Log-op1.*input/),
    });
  });
});

test.each([
  ['sound.zip', 'small.zip'],
  ['small.zip', 'sound.zip'],
])('damage is no difference between %s and %s', (reference, dump) => {
  const { json } = runCli(['compare', made(reference), made(dump), '--json']);
  expect(json).toMatchObject({ verdict: 'inconclusive', warnings: wrongCrcOf(/Mul-op2/) });
});

test.each([
  ['chain.zip', 'departs-damaged.zip'],
  ['chain-damaged.zip', 'departs.zip'],
])('between %s and %s, damage is not cited as the largest error', (reference, dump) => {
  const { json } = runCli(['compare', made(reference), made(dump), '--json']);
  expect(json).toMatchObject({ verdict: 'fault', warnings: wrongCrcOf(/Sub-op3/) });
  expect(json.findings[0].node).toMatch(/Mul-op2$/);
  expect(JSON.stringify(json.findings)).not.toContain('Sub-op3');
});

test('--verify looks inside a .pt file, and keeps its other tensors', () => {
  const { json } = runCli(['stats', made('state.pt'), '--verify', '--json']);
  expect(json.warnings).toEqual(wrongCrcOf(/state.pt/));
  expect(json.tensors.filter((row) => row.max === null)).toMatchObject([{ node: 'model.weight' }]);
});

test.each(BUILDS.filter(({ name }) => name === 'wasm'))(
  'from a URL, a cited tensor that is too large to fetch again is counted',
  async ({ open }) => {
    const { origin } = await startNginx(folder);
    expect((await (await open(`${origin}/small.zip`)).diagnose()).verdict).toBe('inconclusive');
    const { checks } = await (await open(`${origin}/truly-nan.zip`)).diagnose();
    expect(checks.at(-1)).toMatchObject({ name: 'crc', status: 'partial' });
    const reference = await open(`${origin}/large-sound.zip`);
    const comparison = await (await open(`${origin}/truly-nan.zip`)).compare({ reference });
    expect(comparison.checks.at(-1)).toMatchObject({
      name: 'crc',
      status: 'partial',
      detail: expect.stringContaining('2 cited tensors'),
    });
  },
);
