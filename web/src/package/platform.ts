// What the package needs from a browser. The Node build swaps in platform_node.ts.

import type { Transport } from '../engine/engine';
import { createWorkerTransport } from '../engine/worker_transport';

export function createTransport(): Promise<Transport> {
  return Promise.resolve(createWorkerTransport());
}

/** The whole page, which a report is made from. It is a chunk of its own, loaded when needed. */
export async function loadPage(): Promise<Uint8Array> {
  return new TextEncoder().encode((await import('virtual:page')).default);
}
