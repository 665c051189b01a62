// What the package needs from Node; see platform.ts.

import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { loadCore } from '../engine/core';
import { DiskFiles } from '../engine/disk_files';
import type { Transport } from '../engine/engine';
import { LocalTransport } from '../engine/local_transport';

export function readBeside(name: string): Promise<Uint8Array> {
  return readFile(path.join(path.dirname(fileURLToPath(import.meta.url)), name));
}

export async function createTransport(): Promise<Transport> {
  return new LocalTransport(await loadCore(await readBeside('core.wasm')), {
    nextTask: setImmediate,
    openPath: (choice) => new DiskFiles(choice),
  });
}
