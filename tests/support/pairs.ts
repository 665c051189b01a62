import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { fixturePath, PYTHON, scratchFolder } from './builds';

export interface TruePair {
  reference: string;
  run: string;
  /** Null if the two differ by rounding only. */
  cause: { kind: string; node: string; step: number } | null;
}

/** Unpacks the runs that tests/oracles/training/make_pairs.py made, a folder for each. */
export function unpackPairs(): { runPath: (name: string) => string; truth: TruePair[] } {
  const folder = scratchFolder();
  execFileSync(PYTHON, ['-m', 'tarfile', '-e', fixturePath('pairs/pairs.tar.xz'), folder]);
  const runPath = (name: string) => path.join(folder, name);
  return { runPath, truth: JSON.parse(fs.readFileSync(runPath('truth.json'), 'utf8')) };
}
