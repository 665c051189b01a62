import type { Transport } from './engine';
import { WorkerClient } from './worker_client';

/** The WASM core, off the main thread. */
export function createWorkerTransport(): Transport {
  return new WorkerClient();
}
