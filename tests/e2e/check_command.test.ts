import fs from 'node:fs';
import path from 'node:path';

import { expect, test } from 'vitest';

import { fixturePath, python, runCli, scratchFolder } from '../support/builds';
import { AWKWARD, AWKWARD_NODE, writeAwkwardDump } from '../support/small_dumps';

const RUN02 = fixturePath('runs/run02.zip');

function watchFile(...watchpoints: object[]): string {
  const file = path.join(scratchFolder(), 'watch.json');
  fs.writeFileSync(file, JSON.stringify({ watchpoints }));
  return file;
}

test('hits come in execution order, so the first is the logarithm that started it', () => {
  const { status, json } = runCli([
    'check',
    RUN02,
    '--json',
    '--watch',
    watchFile({ condition: { id: 13 } }),
  ]);
  expect(status).toBe(1);
  expect(json.hits[0].node).toMatch(/\/Log-op\d+$/);
  expect(json.hits[0]).toMatchObject({ rank: 0, io: 'output', watchpoint: 1, error_code: 0 });
});

test('the exit status tells no hit from nothing checked', () => {
  const statusOf = (id: string) =>
    runCli(['check', RUN02, '--step', '1030', '--watch', watchFile({ condition: { id } })]).status;
  expect(statusOf('weight_overflow')).toBe(0);
  expect(statusOf('weight_not_changed')).toBe(2);
});

test('a bad watch file is named, with what would be valid', () => {
  const file = watchFile({
    condition: { id: 'tensor_too_large', params: [{ name: 'max', value: 1 }] },
  });
  const { status, json } = runCli(['check', RUN02, '--json', '--watch', file]);
  expect(status).toBe(2);
  expect(json.error.message).toMatch(/watch\.json: entry 1: unknown parameter "max".* max_gt/);
});

test.each(['', '/* "]]] */'])('a watch file nested without end is refused', (comment) => {
  const file = path.join(scratchFolder(), 'deep.json');
  fs.writeFileSync(file, comment + '['.repeat(400_000) + ']'.repeat(400_000));
  const { status, json } = runCli(['check', RUN02, '--json', '--watch', file]);
  expect(status).toBe(2);
  expect(json.error.message).toMatch(/deep\.json: .*nested more than 100 deep/);
});

test('JUnit has a case per watchpoint, and names stay text', () => {
  const junit = path.join(scratchFolder(), 'check.xml');
  const watch = watchFile(
    { name: AWKWARD, condition: 'inf' },
    { condition: 'nan' },
    { condition: 'operator_overflow' },
  );
  expect(runCli(['check', writeAwkwardDump(), '--watch', watch, '--junit', junit]).status).toBe(1);
  expect(JSON.parse(python('junit_cases.py', junit))).toEqual([
    { name: `1: inf ${AWKWARD}`, failure: expect.stringContaining(AWKWARD_NODE) },
    { name: '2: nan' },
    { name: '3: operator_overflow', skipped: null },
  ]);
});
