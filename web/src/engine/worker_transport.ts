import { placeFiles } from './blob_files';
import type { CallOptions, PlacedFile, Reply, Source, Transport } from './engine';
import { scanOnPool } from './scan_pool';
import { WorkerClient } from './worker_client';

/** Requests that begin by scanning all that they select. */
const SCANNING_METHODS = ['scan', 'stats', 'diagnose'];

/** Answers from one worker. A long scan of picked files goes to a pool first. */
class PooledTransport extends WorkerClient {
  private readonly picked = new Map<number, PlacedFile[]>();
  private poolIsBusy = false;

  override async mount(source: Source | null): Promise<number> {
    if (source === null || typeof source === 'string' || source instanceof URL) {
      return super.mount(source);
    }
    const files = placeFiles(source);
    const session = await super.mount(files);
    this.picked.set(session, files);
    return session;
  }

  override unmount(session: number): Promise<void> {
    this.picked.delete(session);
    return super.unmount(session);
  }

  override async send(method: string, params: object, options: CallOptions = {}): Promise<Reply> {
    const { dump = 0, scan = true } = params as { dump?: number; scan?: boolean };
    const files = this.picked.get(dump);
    if (files && scan && !this.poolIsBusy && SCANNING_METHODS.includes(method)) {
      this.poolIsBusy = true;
      // Whatever the pool leaves undone, the request itself does, or explains.
      await scanOnPool(this, { ...params, dump }, files, () => new WorkerClient(), options).catch(
        () => undefined,
      );
      this.poolIsBusy = false;
    }
    return super.send(method, params, options);
  }
}

/** The WASM core, off the main thread. */
export function createWorkerTransport(): Transport {
  return new PooledTransport();
}
