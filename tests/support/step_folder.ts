import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { scratchFolder } from './builds';

export function npyHeader(count: number): Buffer {
  const text = `{'descr': '<f4', 'fortran_order': False, 'shape': (${count},), }`.padEnd(117);
  return Buffer.from(`\x93NUMPY\x01\x00\x76\x00${text}\n`, 'latin1');
}

export function tensorPath(dump: string, rank: number, step: number, op: number): string {
  const name = `Add.Add-op${op}.0.0.${1.7e15 + op}.output.0.DefaultFormat.npy`;
  return join(dump, `rank_${rank}/Net/0/${step}`, name);
}

export function writeTensor(path: string, values: number[]): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    Buffer.concat([npyHeader(values.length), Buffer.from(new Float32Array(values).buffer)]),
  );
}

export const OPERATORS = 4;

/** Adds one step of one rank. Operator `op` gives [rank, step, op]. */
export function writeStep(dump: string, rank: number, step: number): void {
  for (let op = 0; op < OPERATORS; op++)
    writeTensor(tensorPath(dump, rank, step, op), [rank, step, op]);
}

/** A new dump with steps 0 and 1 of these ranks. */
export function stepFolder(ranks = [0]): string {
  const dump = join(scratchFolder(), 'dump');
  for (const rank of ranks) for (const step of [0, 1]) writeStep(dump, rank, step);
  return dump;
}
