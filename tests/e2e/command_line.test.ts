import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { expect, test } from 'vitest';

import { PYTHON, fixturePath, runCli, scratchFolder } from '../support/builds';
import { npy } from '../support/npy';

const RUN = fixturePath('runs/run02.zip');

const floats = (shape: number[], values: number[]) => npy(new Float32Array(values), shape);

function folderWith(files: Record<string, Buffer | string>): string {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

const tensorFile = (node: string) =>
  `deep/down/rank_0/Net/0/3/Add.${node}.0.0.1.output.0.DefaultFormat.npy`;

test('info lists ranks, steps and graphs', () => {
  const { status, json } = runCli(['info', RUN, '--json']);
  expect(status).toBe(0);
  expect(json).toMatchObject({ ranks: [0], steps: [1030, 1031, 1032, 1033, 1034, 1035] });
  expect(json.graphs.map((graph) => graph.name)).toEqual(['kernel_graph_0']);
});

test('tensor prints a slice, and saves one that NumPy reads', () => {
  const file = path.join(scratchFolder(), 'slice.npy');
  const args = ['tensor', RUN, 'Log-op116', '--step', '1034', '--slice', '[6, 0:1]'];
  expect(runCli([...args, '--json']).json.values).toEqual(['-Infinity']);
  expect(runCli([...args, '--npy', file]).status).toBe(0);
  const script = 'import sys, numpy; print(numpy.load(sys.argv[1]).tolist())';
  expect(execFileSync(PYTHON, ['-c', script, file], { encoding: 'utf8' })).toBe('[-inf]\n');
});

test('one bad tensor is a warning, and the others are read', () => {
  const folder = folderWith({
    [tensorFile('Add-op1')]: floats([3], [1]),
    [tensorFile('Add-op2')]: floats([2], [1, 2]),
  });
  const { status, json, stderr } = runCli(['stats', folder, '--json']);
  expect(status).toBe(0);
  expect(json.tensors.map((row) => row.mean)).toEqual([null, 1.5]);
  expect(json.warnings).toHaveLength(1);
  expect(stderr).toMatch(/Add-op1.*truncated/);
});

test.each([
  ['cut.npy', floats([3], [1]), /truncated/],
  ['huge.npy', floats([4294967296, 4294967296, 4], []), /overflow/],
  ['notes.txt', 'nothing to see', /./],
  ['cut.zip', fs.readFileSync(RUN).subarray(0, 40), /./],
])('%s is refused by name', (name, content, cause) => {
  const { status, json } = runCli([
    'stats',
    path.join(folderWith({ [name]: content }), name),
    '--json',
  ]);
  expect(status).toBe(2);
  expect(json.error.message).toContain(name);
  expect(json.error.message).toMatch(cause);
});

test('an empty folder, a missing step and a wrong flag cannot be answered', () => {
  for (const args of [[scratchFolder()], [RUN, '--step', '5'], [RUN, '--nope']]) {
    const { status, json } = runCli(['stats', ...args, '--json']);
    expect([status, Object.keys(json.error)]).toEqual([2, ['code', 'message']]);
  }
});

test('names stay text in a terminal and in CSV', () => {
  const folder = folderWith({ [tensorFile('=cmd,"\x1b[2J')]: floats([1], [7.3864746]) });
  const table = runCli(['stats', folder]).stdout;
  expect(table).not.toContain('\x1b');
  expect(table).toContain(' 7.3864746 ');
  expect(runCli(['stats', folder, '--csv']).stdout).toContain(`,"'=cmd,""\\x1b[2J",`);
});

test('diagnose prints its finding as Markdown', () => {
  const { status, stdout } = runCli(['diagnose', RUN, '--markdown']);
  expect(status).toBe(1);
  expect(stdout).toMatch(/`[^`]*Log-op116`/);
});
