// What the package needs from a browser. The Node build swaps in platform_node.ts.

import type { Transport } from '../engine/engine';
import { createWorkerTransport } from '../engine/worker_transport';

export function createTransport(): Promise<Transport> {
  return Promise.resolve(createWorkerTransport());
}
