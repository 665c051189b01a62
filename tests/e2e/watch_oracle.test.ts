import { readFileSync } from 'node:fs';

import { describe, expect, test } from 'vitest';

import type { Hit } from '../../web/src/api/watch';
import {
  BUILDS,
  fixturePath,
  hasShared,
  python,
  scratchFolder,
  sharedPath,
} from '../support/builds';

const ORACLE = 'watch_oracle.py';
const WATCH_FILE = fixturePath('watch/every_condition.json');
// One of each pair is enough, and run12 has no values for NumPy.
const RUNS = '01 02 03 04 05 06 07 08 09 10b 11b 13 14'.split(' ');

interface Expected {
  error_code: number;
  actual: Record<string, number>;
  /** The tensor's mean magnitude: the yardstick for a mean whose terms cancel. */
  scale: number;
}

function keyOf({ watchpoint, step, rank, node, slot }: Hit): string {
  return [watchpoint, step, rank, node.replaceAll('.', '_'), slot].join(' ');
}

function agrees(record: Hit, expected: Expected | undefined): boolean {
  if (record.error_code !== expected?.error_code) return false;
  return record.params.every(({ name, actual_value: actual }) => {
    const wanted = expected.actual[name];
    if (wanted === undefined) return actual === null;
    const scale = /^(mean|sd)/.test(name) ? expected.scale : 0;
    return Math.abs(Number(actual) - wanted) <= 1e-9 * Math.max(Math.abs(wanted), scale);
  });
}

/** Gives the records, after comparing those of every build with NumPy's. */
async function expectAgreement(path: string): Promise<Hit[]> {
  const expected = JSON.parse(python(ORACLE, path, WATCH_FILE)) as Record<string, Expected>;
  let records: Hit[] = [];
  for (const build of BUILDS) {
    const dump = await build.open(path);
    const { hits, unchecked } = await dump.call('check', {
      watch: readFileSync(WATCH_FILE, 'utf8'),
    });
    await dump.close();
    records = [...hits, ...unchecked];
    const keys = new Set(records.map(keyOf));
    const wrong = records.filter((record) => !agrees(record, expected[keyOf(record)]));
    const missed = Object.keys(expected).filter((key) => !keys.has(key));
    expect(
      wrong.slice(0, 2).map((it) => [it, expected[keyOf(it)]]),
      build.name,
    ).toEqual([]);
    expect(missed.slice(0, 5), build.name).toEqual([]);
    expect(keys.size).toBe(records.length);
  }
  return records;
}

describe('every condition agrees with NumPy', () => {
  test('on random tensors, with NaN, infinities, empty ones and scalars', async () => {
    const folder = scratchFolder();
    python(ORACLE, 'write', folder);
    const records = await expectAgreement(folder);
    const hitting = new Set(records.filter((it) => !it.error_code).map((it) => it.watchpoint));
    const file = JSON.parse(readFileSync(WATCH_FILE, 'utf8')) as { watchpoints: unknown[] };
    expect(file.watchpoints.filter((_, index) => !hitting.has(index + 1))).toEqual([]);
  });

  test.skipIf(!hasShared).each(RUNS)('on sample run %s', async (run) => {
    expect(await expectAgreement(sharedPath(`runs/run${run}.zip`))).not.toHaveLength(0);
  });
});
