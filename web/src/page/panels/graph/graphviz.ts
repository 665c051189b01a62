import LayoutWorker from './layout_worker?worker&inline';

const PATIENCE_MS = 15_000;
const CACHED_LAYOUTS = 500;

let worker: Worker | undefined;
let queue: Promise<unknown> = Promise.resolve();
const cache = new Map<string, string | null>();

/** Loading takes most of a second, so it is done before the first layout is needed. */
export function startGraphviz(): Worker {
  return (worker ??= new LayoutWorker());
}

function runInWorker(dot: string): Promise<string | null> {
  const running = startGraphviz();
  return new Promise((resolve) => {
    const finish = (plain: string | null) => {
      clearTimeout(timer);
      if (plain === null) {
        running.terminate();
        worker = undefined;
      }
      resolve(plain);
    };
    const giveUp = () => {
      finish(null);
    };
    const timer = setTimeout(giveUp, PATIENCE_MS);
    running.onerror = giveUp;
    running.onmessage = ({ data }: MessageEvent<string | null>) => {
      finish(data);
    };
    running.postMessage(dot);
  });
}

/** Gives Graphviz's `plain` output, or null if it failed or took too long. */
export function runGraphviz(dot: string, signal: AbortSignal): Promise<string | null> {
  const known = cache.get(dot);
  if (known !== undefined) return Promise.resolve(known);
  const result = queue.then(async () => {
    signal.throwIfAborted();
    if (!cache.has(dot)) {
      if (cache.size >= CACHED_LAYOUTS) cache.clear();
      cache.set(dot, await runInWorker(dot));
    }
    return cache.get(dot) ?? null;
  });
  queue = result.catch(() => undefined);
  return result;
}
