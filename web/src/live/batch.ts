// Frames cross into and out of the core in batches: each after its length, in four bytes.

const LENGTH_BYTES = 4;

export function joinFrames(frames: Uint8Array[]): Uint8Array {
  const batch = new Uint8Array(frames.reduce((sum, { length }) => sum + LENGTH_BYTES + length, 0));
  const lengths = new DataView(batch.buffer);
  let offset = 0;
  for (const frame of frames) {
    lengths.setUint32(offset, frame.length, true);
    batch.set(frame, offset + LENGTH_BYTES);
    offset += LENGTH_BYTES + frame.length;
  }
  return batch;
}

export function* splitFrames(batch: Uint8Array): Generator<Uint8Array> {
  const lengths = new DataView(batch.buffer, batch.byteOffset, batch.length);
  for (let offset = 0; offset < batch.length;) {
    const start = offset + LENGTH_BYTES;
    offset = start + lengths.getUint32(offset, true);
    yield batch.subarray(start, offset);
  }
}
