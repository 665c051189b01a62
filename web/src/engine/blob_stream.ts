import type { NextBytes } from './range_cache';

/** The `min` option, which spares a wake-up for each small piece. Older browsers ignore it. */
type Read = (
  view: Uint8Array,
  options: { min: number },
) => Promise<ReadableStreamReadResult<Uint8Array>>;

/** Chromium collects a stream that only its own pending read refers to, and that read never ends. */
const unfinished = new Set<object>();

/**
 * Reads a blob from start to end into the caller's buffers. In Chromium that takes half the time of
 * one `arrayBuffer()` per piece. Undefined where blobs are no byte streams.
 */
export function streamBlob(blob: Blob): NextBytes | undefined {
  const stream = blob.stream();
  let reader: ReadableStreamBYOBReader;
  try {
    reader = stream.getReader({ mode: 'byob' });
  } catch {
    return undefined;
  }
  const read = reader.read.bind(reader) as Read;
  const held = { stream, reader };
  unfinished.add(held);
  const release = () => unfinished.delete(held);
  let left = blob.size;

  async function fill(length: number, buffer: ArrayBufferLike): Promise<Uint8Array> {
    let filled = 0;
    while (filled < length) {
      const wanted = length - filled;
      const { value, done } = await read(new Uint8Array(buffer, filled, wanted), { min: wanted });
      if (!value) throw new Error('it changed while it was being read');
      buffer = value.buffer;
      filled += value.length;
      if (done) break;
    }
    left -= length;
    if (left === 0) reader.cancel().then(release, release);
    return new Uint8Array(buffer, 0, filled);
  }

  let last: Promise<unknown> = Promise.resolve();
  return (length, takeBuffer) => {
    const filled = last.then(() => fill(length, takeBuffer()));
    filled.catch(release);
    last = filled;
    return filled;
  };
}
