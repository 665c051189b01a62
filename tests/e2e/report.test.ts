import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { describe, expect, test } from 'vitest';

import {
  BUILDS,
  fixturePath,
  hasShared,
  PYTHON,
  python,
  ROOT,
  runCli,
  scratchFolder,
  sharedPath,
} from '../support/builds';
import { AWKWARD, AWKWARD_NODE, writeAwkwardDump } from '../support/small_dumps';

const RUN02 = fixturePath('runs/run02.zip');
const RUNS = '01 02 03 04 05 06 07 08 09 10a 10b 11a 11b 12 13 14'.split(' ');
const LIMIT_BYTES = 3_000_000;

function writeReport(dump: string, ...options: string[]): string {
  const file = path.join(scratchFolder(), 'report.html');
  const { status, stderr } = runCli(['report', dump, '-o', file, ...options]);
  expect(status, stderr).toBeLessThan(2);
  return file;
}

function answerOf(command: string, dump: string) {
  const { status, json } = runCli([command, dump, '--json']);
  return { status, ...json };
}

describe.skipIf(!hasShared)('the report of a sample run', () => {
  test.each(RUNS)('%s is small and gives the same verdict and hits', (run) => {
    const dump = sharedPath(`runs/run${run}.zip`);
    const report = writeReport(dump);
    expect(fs.statSync(report).size).toBeLessThan(LIMIT_BYTES);
    expect(answerOf('diagnose', report)).toEqual(answerOf('diagnose', dump));
    expect(answerOf('check', report).hits).toEqual(answerOf('check', dump).hits);
  });

  test('carries a comparison', async () => {
    const [reference, port] = [sharedPath('runs/run10a.zip'), sharedPath('runs/run10b.zip')];
    const { findings } = runCli(['compare', reference, port, '--json']).json;
    const report = writeReport(port, '--against', reference);
    expect(fs.readFileSync(report, 'utf8')).toContain(`<code>${findings[0].reference_node}</code>`);
    for (const { open } of BUILDS) {
      expect(await (await open(report)).compare({})).toMatchObject({ verdict: 'fault', findings });
    }
  });
});

test('a dump with more statistics than fit keeps those around its fault, under 3 MB', () => {
  const dump = path.join(scratchFolder(), 'model.zip');
  const generator = path.join(ROOT, 'tools/bench/generators/make_dump.py');
  execFileSync(PYTHON, ['-B', generator, dump, '--model', '--mib', '2', '--tensors', '2000']);
  expect(fs.statSync(writeReport(dump)).size).toBeLessThan(LIMIT_BYTES);
  const cut = writeReport(dump, '--statistics', '0.02');
  expect(answerOf('info', cut)).toMatchObject({
    steps: [3],
    warnings: [{ message: expect.stringContaining('left out') }],
  });
  expect(answerOf('diagnose', cut).findings).toEqual(answerOf('diagnose', dump).findings);
});

test('the default report holds no input batch and no weight', () => {
  const leaked = (report: string): string[] => JSON.parse(python('report_leaks.py', RUN02, report));
  expect(leaked(writeReport(RUN02))).toEqual([]);
  expect(leaked(writeReport(RUN02, '--pin', 'inputs0@1031'))).toEqual([
    expect.stringContaining('/1031/Parameter.inputs0.'),
  ]);
});

test('without sources, no line of the script and no path is left', () => {
  const text = (...options: string[]) => python('report_leaks.py', writeReport(RUN02, ...options));
  expect(text()).toMatch(/train\.py[^]*\.npy/);
  expect(text('--no-sources')).not.toMatch(/train\.py|\.npy/);
});

test('names, notes and source lines stay text in Markdown', () => {
  const { stdout } = runCli(['report', writeAwkwardDump(), '--markdown', '--notes', AWKWARD]);
  expect(stdout).toContain(`\`\`\`\` ${AWKWARD_NODE} \`\`\`\``);
  expect(stdout).toContain(`\`\`\`\`\ntrain.py:7  y = log(x)  # ${AWKWARD}\n\`\`\`\`\n`);
  const prose = stdout.replaceAll(/````[^]*?````/g, '');
  expect(prose).not.toMatch(/(?<!\\)</);
  expect(prose.replaceAll('\\', '')).toContain(AWKWARD);
});

test('a failed export leaves the existing file alone, and nothing beside it', () => {
  const file = path.join(scratchFolder(), 'report.html');
  fs.writeFileSync(file, 'before');
  expect(runCli(['report', RUN02, '-o', file, '--pin', 'nope']).status).toBe(2);
  expect(fs.readdirSync(path.dirname(file))).toEqual(['report.html']);
  expect(fs.readFileSync(file, 'utf8')).toBe('before');
});

test('a report inside the folder of its dump does not stand in for it', () => {
  const dump = writeAwkwardDump();
  fs.copyFileSync(writeReport(RUN02), path.join(dump, 'report.html'));
  expect(answerOf('info', dump)).toMatchObject({ steps: [0, 1], warnings: [] });
});

test.skipIf(process.env.ONLY_BUILD === 'native')(
  'the JavaScript package writes a report too',
  async () => {
    const { html, verdict } = await (
      await BUILDS.at(-1).open(RUN02)
    ).report({ notes: 'From Node' });
    const file = path.join(scratchFolder(), 'report.html');
    fs.writeFileSync(file, html);
    expect(html).toContain('<p>From Node</p>');
    expect([verdict, answerOf('diagnose', file).verdict]).toEqual(['fault', 'fault']);
  },
);

test('a report is not written over its dump', () => {
  const dump = path.join(scratchFolder(), 'run02.zip');
  fs.copyFileSync(RUN02, dump);
  expect(runCli(['report', dump, '-o', dump]).status).toBe(2);
  expect(fs.readFileSync(dump).equals(fs.readFileSync(RUN02))).toBe(true);
});
