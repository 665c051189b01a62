import type { CallOptions, Source, Transport } from './engine';

interface Plan {
  shares: { end: number; bytes: number }[];
  tensors: number;
}

/** Below this, starting more cores takes longer than it saves. */
const LEAST_POOLED_BYTES = 128 << 20;
/** Every worker holds the list of tensors, so a very long one stays with a single core. */
const MOST_POOLED_TENSORS = 300_000;
const MOST_WORKERS = 4;
/** While one share of a worker is being summed, its other is being read. */
const SHARES_PER_WORKER = 2;
const ID_BYTES = 4;

/** Scans what `params` selects on a pool of workers, and hands the summaries to `owner`. */
export async function scanOnPool(
  owner: Transport,
  params: { dump: number },
  source: Source,
  createWorker: () => Transport,
  { signal, onProgress }: CallOptions,
): Promise<void> {
  const planned = await owner.send('scan.plan', params, { signal, onProgress });
  const { shares, tensors } = planned.json as Plan;
  const total = shares.reduce((sum, share) => sum + share.bytes, 0);
  // The browser's own reading keeps one core busy.
  const count = Math.min(MOST_WORKERS, navigator.hardwareConcurrency - 1, shares.length);
  if (count < 2 || total < LEAST_POOLED_BYTES || tensors > MOST_POOLED_TENSORS) return;

  const queue = shares.entries();
  const doneBytes = shares.map(() => 0);
  const report = (index: number, bytes: number): void => {
    doneBytes[index] = bytes;
    onProgress?.({ stage: 'scan', done: doneBytes.reduce((sum, part) => sum + part, 0), total });
  };
  const takeShares = async (worker: Transport, dump: number): Promise<void> => {
    for (const [index, share] of queue) {
      const first = shares[index - 1]?.end ?? 0;
      const { bytes } = await worker.send(
        'scan.run',
        { dump, tensors },
        {
          signal,
          bytes: planned.bytes.slice(first * ID_BYTES, share.end * ID_BYTES),
          onProgress: ({ stage, done }) => {
            if (stage === 'scan') report(index, done);
          },
        },
      );
      await owner.send('scan.accept', { dump: params.dump }, { bytes });
      report(index, share.bytes);
    }
  };

  const workers = Array.from({ length: count }, createWorker);
  try {
    await Promise.all(
      workers.map(async (worker) => {
        const dump = await worker.mount(source);
        await worker.send('runs', { dump }, { signal });
        await Promise.all(
          Array.from({ length: SHARES_PER_WORKER }, () => takeShares(worker, dump)),
        );
      }),
    );
  } finally {
    for (const worker of workers) worker.close();
  }
}
