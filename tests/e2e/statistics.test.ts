import { describe, expect, test } from 'vitest';

import {
  BUILDS,
  fixturePath,
  hasShared,
  python,
  scratchFolder,
  sharedPath,
} from '../support/builds';

function expectNumpysFigures(row, { exact, close }, name: string) {
  // Adding 0 makes -0 and 0 one value.
  const plain = (value) => (typeof value === 'number' ? value + 0 : value);
  const pick = (source) => Object.keys(exact).map((key) => [key, plain(source[key])]);
  expect(pick(row), name).toEqual(pick(exact));
  for (const [key, value] of Object.entries<number>(close)) {
    // A sum is only as exact as its terms are large, and so is a deviation near zero.
    const scale = key === 'mean' || key === 'std' ? Math.max(close.abs_mean, value) : value;
    expect(Math.abs(row[key] - value), `${name} ${key}`).toBeLessThanOrEqual(1e-13 * scale);
  }
}

const oracleCache = new Map<string, any>();
function numpyOn(archive: string) {
  if (!oracleCache.has(archive)) {
    oracleCache.set(archive, JSON.parse(python('numpy_statistics.py', 'zip', archive)));
  }
  return oracleCache.get(archive);
}

const folder = scratchFolder();
const everyType = JSON.parse(python('numpy_statistics.py', 'write', folder));

describe.each(BUILDS)('statistics, $name', ({ open }) => {
  async function expectArchiveToAgree(archive: string) {
    const { tensors, warnings } = await (await open(archive)).stats();
    const rows = new Map(
      tensors.map((row) => {
        const name = row.node.replace(/^.*(\/|--)/, '');
        return [[row.rank, row.step ?? 'constants', name, row.io, row.slot].join(), row];
      }),
    );
    const files = Object.entries<any>(numpyOn(archive));
    expect([tensors.length, warnings]).toEqual([files.length, []]);
    for (const [file, expected] of files) {
      const parts = /rank_(\d+)\/\w+\/0\/(\w+)\/\w+\.(.+)(?:\.\d+){3}\.(\w+)\.(\d+)\./.exec(file);
      expectNumpysFigures(rows.get(parts.slice(1).join()), expected, file);
    }
  }

  test('every type, byte order, storage order and npy version agrees with NumPy', async () => {
    const dump = await open(folder);
    for (const [node, expected] of Object.entries<any>(everyType)) {
      const slice = expected.values ? expected.slice : undefined;
      const row = await dump.tensor({ node, slice, values: Boolean(slice) });
      expectNumpysFigures(row, expected, node);
      const unsigned = (values) => JSON.parse(JSON.stringify(values));
      expect(unsigned(row.values), node).toEqual(unsigned(expected.values));
    }
  });

  test('every tensor of a faulty run agrees with NumPy', () =>
    expectArchiveToAgree(fixturePath('runs/run02.zip')));

  test.skipIf(!hasShared)('every tensor of a healthy run agrees with NumPy', () =>
    expectArchiveToAgree(sharedPath('runs/run01.zip')),
  );

  test('the scan names the first non-finite tensor in execution order', async () => {
    const scan = await (await open(fixturePath('runs/run02.zip'))).call('scan', {});
    expect(scan.first_non_finite).toMatchObject({ step: 1034, io: 'output', rank: 0 });
    expect(scan.first_non_finite.node).toMatch(/\/Log-op116$/);
  });
});
