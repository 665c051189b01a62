import type { Warning } from '../api/methods';
import { DumplensError } from './engine';
import type { HostFile, HostFiles } from './host_files';

/** Gives the next `length` bytes of a stream, in a buffer that it takes when their turn comes. */
export type NextBytes = (length: number, takeBuffer: () => ArrayBufferLike) => Promise<Uint8Array>;

/** A file that is slow to reach: a picked one, or one behind a URL. */
export interface RangeFile extends HostFile {
  /** A DumplensError stops the request; any other failure makes just this file unreadable. */
  fetch(offset: number, length: number, signal: AbortSignal): Promise<Uint8Array>;
  /** A blocking read, where there is one. It spares a header walk thousands of repeats. */
  readNow?: ((offset: number, length: number) => Uint8Array) | undefined;
  /** Where one long read is cheaper than several fetches. */
  stream?: (offset: number, length: number) => NextBytes | undefined;
}

interface Chunk {
  file: number;
  offset: number;
  end: number;
  bytes?: Uint8Array;
  failure?: Error;
  isStreamed?: boolean;
  /** Set once fetching has started. */
  arrived?: Promise<void>;
}

const KIB = 1024;
const MIB = 1024 * KIB;
/** A read costs as much as this many bytes, however small it is. */
const LEAST_READ = 64 * KIB;
const LARGEST_GAP = 32 * KIB;
const LARGEST_CHUNK = 4 * MIB;
const MOST_ANNOUNCED = 96 * MIB;
const MOST_HELD = 128 * MIB;
const PARALLEL_FETCHES = 6;
const MOST_SPARES = 4;
const LEAST_STREAM = 2 * MIB;
/** While a stream has this many chunks to go, announcements gather into the next long one. */
const STREAMED_AHEAD = 2;

function roomOf(chunk: Chunk): number {
  return chunk.isStreamed ? LARGEST_CHUNK : chunk.end - chunk.offset;
}

/** Holds ranges of slow files: merges small reads, fetches ahead in parallel, forgets the oldest. */
export class RangeCache implements HostFiles {
  readonly fetchesAhead = true;
  readonly warnings: Warning[] = [];

  /** Per file, in order and without overlap. */
  private readonly chunks = new Map<number, Chunk[]>();
  private readonly waiting = new Set<Chunk>();
  /** The least recently read first. */
  private readonly held = new Set<Chunk>();
  /** Buffers of streamed chunks that have been dropped: fresh memory costs as much as a read. */
  private readonly spares: ArrayBufferLike[] = [];
  private readonly closing = new AbortController();
  private missed: Chunk | null = null;
  private announcedBytes = 0;
  private heldBytes = 0;
  private fetching = 0;
  private streaming = 0;

  constructor(
    readonly name: string,
    readonly list: readonly RangeFile[],
    readonly isRemote = true,
  ) {}

  read(index: number, offset: number, out: Uint8Array): boolean {
    const end = offset + out.length;
    for (let at = offset; at < end;) {
      const chunk = this.chunkAt(index, at) ?? this.readAhead(index, at, end);
      if (chunk.failure) throw chunk.failure;
      if (!chunk.bytes) {
        this.announce(index, at, end - at);
        this.missed = chunk;
        return false;
      }
      const stop = Math.min(end, chunk.end);
      out.set(chunk.bytes.subarray(at - chunk.offset, stop - chunk.offset), at - offset);
      this.held.delete(chunk);
      this.held.add(chunk);
      at = stop;
    }
    return true;
  }

  announce(index: number, offset: number, length: number): void {
    for (let at = offset; at < offset + length && this.announcedBytes < MOST_ANNOUNCED;) {
      at = (this.chunkAt(index, at) ?? this.want(index, at, offset + length)).end;
    }
  }

  fetch(): { range: string; arrived: Promise<void> } | null {
    const missed = this.missed;
    this.missed = null;
    const wait = missed && {
      range: `${String(missed.file)} ${String(missed.offset)}`,
      arrived: missed.arrived ?? this.load(missed),
    };
    this.loadWaiting();
    return wait;
  }

  close(): void {
    this.waiting.clear();
    this.closing.abort();
  }

  /** The chunks of a file, and the position of the first one that ends after `offset`. */
  private locate(index: number, offset: number): [Chunk[], number] {
    const chunks = this.chunks.get(index) ?? [];
    this.chunks.set(index, chunks);
    let low = 0;
    for (let high = chunks.length; low < high;) {
      const middle = (low + high) >> 1;
      if ((chunks[middle]?.end ?? 0) > offset) high = middle;
      else low = middle + 1;
    }
    return [chunks, low];
  }

  private chunkAt(index: number, offset: number): Chunk | undefined {
    const [chunks, position] = this.locate(index, offset);
    const chunk = chunks[position];
    return chunk && chunk.offset <= offset ? chunk : undefined;
  }

  /** Covers `offset`, which no chunk does yet, and as much up to `end` as one chunk can. */
  private want(index: number, offset: number, end: number): Chunk {
    const [chunks, position] = this.locate(index, offset);
    let chunk = chunks[position - 1];
    const extendsLast =
      chunk &&
      this.waiting.has(chunk) &&
      offset - chunk.end <= LARGEST_GAP &&
      offset < chunk.offset + LARGEST_CHUNK;
    if (!chunk || !extendsLast) {
      chunk = { file: index, offset, end: offset };
      chunks.splice(position, 0, chunk);
      this.waiting.add(chunk);
    }
    const limit = chunks[extendsLast ? position : position + 1]?.offset ?? this.file(index).size;
    const grown = Math.min(end, limit, chunk.offset + LARGEST_CHUNK);
    this.announcedBytes += grown - chunk.end;
    chunk.end = grown;
    return chunk;
  }

  /** For a read that nobody announced. Reading on from the last chunk takes four times as much. */
  private readAhead(index: number, offset: number, end: number): Chunk {
    const last = this.chunkAt(index, offset - 1);
    const length = Math.max(LEAST_READ, last ? 4 * (last.end - last.offset) : 0);
    const chunk = this.want(index, offset, Math.max(end, offset + length));
    const { readNow } = this.file(index);
    if (readNow) {
      const bytes = readNow(chunk.offset, chunk.end - chunk.offset);
      this.waiting.delete(chunk);
      this.announcedBytes -= chunk.end - chunk.offset;
      this.hold(chunk, bytes);
    }
    return chunk;
  }

  private loadWaiting(): void {
    for (const chunk of this.waiting) {
      if (this.fetching >= PARALLEL_FETCHES || this.streaming >= STREAMED_AHEAD) return;
      // Whoever needs this chunk will miss it again, and hear of the failure then.
      this.load(chunk).catch(() => undefined);
    }
  }

  /** Fetches a chunk, and if the file can stream, the waiting ones that follow without a gap. */
  private load(first: Chunk): Promise<void> {
    const file = this.file(first.file);
    const [chunks, position] = this.locate(first.file, first.offset);
    const followers: Chunk[] = [];
    let end = first.end;
    for (let at = position + 1; file.stream && at < chunks.length; at += 1) {
      const chunk = chunks[at];
      if (chunk?.offset !== end || !this.waiting.has(chunk)) break;
      followers.push(chunk);
      end = chunk.end;
    }
    const next =
      end - first.offset >= LEAST_STREAM && file.stream?.(first.offset, end - first.offset);
    if (!next) {
      return this.receive(
        first,
        file.fetch(first.offset, first.end - first.offset, this.closing.signal),
      );
    }
    const takeBuffer = () => this.spares.pop() ?? new ArrayBuffer(LARGEST_CHUNK);
    const receiveNext = (chunk: Chunk) => {
      chunk.isStreamed = true;
      this.streaming += 1;
      return this.receive(chunk, next(chunk.end - chunk.offset, takeBuffer));
    };
    const arrived = receiveNext(first);
    for (const chunk of followers) void receiveNext(chunk);
    return arrived;
  }

  private receive(chunk: Chunk, coming: Promise<Uint8Array>): Promise<void> {
    this.waiting.delete(chunk);
    this.fetching += 1;
    const run = async (): Promise<void> => {
      try {
        this.hold(chunk, await coming);
      } catch (error) {
        if (error instanceof DumplensError) {
          this.drop(chunk);
          for (const other of this.waiting) this.drop(other);
          throw error;
        }
        chunk.failure = error instanceof Error ? error : new Error(String(error));
      } finally {
        this.announcedBytes -= chunk.end - chunk.offset;
        this.fetching -= 1;
        if (chunk.isStreamed) this.streaming -= 1;
        this.loadWaiting();
      }
    };
    chunk.arrived = run();
    return chunk.arrived;
  }

  private hold(chunk: Chunk, bytes: Uint8Array): void {
    if (bytes.length !== chunk.end - chunk.offset) {
      chunk.failure = new Error('it changed while it was being read');
      return;
    }
    chunk.bytes = bytes;
    this.held.add(chunk);
    this.heldBytes += roomOf(chunk);
    for (const oldest of this.held) {
      if (this.heldBytes <= MOST_HELD) break;
      this.drop(oldest);
    }
  }

  private drop(chunk: Chunk): void {
    const [chunks, position] = this.locate(chunk.file, chunk.offset);
    chunks.splice(position, 1);
    if (this.held.delete(chunk)) this.heldBytes -= roomOf(chunk);
    if (chunk.isStreamed && chunk.bytes && this.spares.length < MOST_SPARES) {
      this.spares.push(chunk.bytes.buffer);
    }
    if (this.waiting.delete(chunk)) this.announcedBytes -= chunk.end - chunk.offset;
  }

  private file(index: number): RangeFile {
    const file = this.list[index];
    if (!file) throw new RangeError(`there is no file ${String(index)}`);
    return file;
  }
}
