import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { scratchFolder } from './builds';
import { npy } from './npy';

export function tensorPath(dump: string, rank: number, step: number, op: number): string {
  const name = `Add.Add-op${op}.0.0.${1.7e15 + op}.output.0.DefaultFormat.npy`;
  return join(dump, `rank_${rank}/Net/0/${step}`, name);
}

export function writeTensor(path: string, values: number[]): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, npy(new Float32Array(values)));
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
