import { DumplensError } from './engine';
import type { RangeFile } from './range_cache';

const ATTEMPTS = 5;
const FIRST_PAUSE_MS = 200;
/** From a server without ranges, a file up to this size is simply taken whole. */
const LARGEST_WHOLE_DOWNLOAD = 64 << 20;

/** A signed URL's query is a secret, so messages leave it out. */
export function shown(url: URL): string {
  return url.origin + url.pathname;
}

function unreachable(url: URL, cause: unknown): DumplensError {
  const isCrossOrigin = typeof location !== 'undefined' && location.origin !== url.origin;
  const advice = isCrossOrigin
    ? 'If the server is up, it must allow this page (CORS): send Access-Control-Allow-Origin, ' +
      'and Access-Control-Expose-Headers: Content-Range, ETag'
    : String(cause instanceof Error ? (cause.cause ?? cause.message) : cause);
  return new DumplensError('network', `${shown(url)} could not be fetched. ${advice}`);
}

function refused(url: URL, response: Response): DumplensError {
  const isDenied = response.status === 401 || response.status === 403;
  return new DumplensError(
    response.status === 404 ? 'not_found' : 'network',
    `${shown(url)}: the server answered ${String(response.status)} ${response.statusText}` +
      (isDenied ? '; a signed address may have expired, and no credentials are sent' : ''),
  );
}

function withoutRanges(url: URL): DumplensError {
  return new DumplensError(
    'unsupported',
    `${shown(url)}: the server ignores range requests, and the file is too large to take whole. ` +
      'Serve it with nginx, an object store or `dumplens serve` (python -m http.server cannot), ' +
      'or download it and open the file',
  );
}

function fetchRange(url: URL, range: string, signal?: AbortSignal): Promise<Response> {
  // Through the HTTP cache, requests for one URL would queue behind each other.
  return fetch(url, {
    headers: { Range: `bytes=${range}` },
    cache: 'no-store',
    credentials: 'same-origin',
    referrerPolicy: 'no-referrer',
    signal: signal ?? null,
  });
}

function heldFile(path: string, modified: number, bytes: Uint8Array): RangeFile {
  const readNow = (offset: number, length: number) => bytes.subarray(offset, offset + length);
  const fetch = (offset: number, length: number) => Promise.resolve(readNow(offset, length));
  return { path, size: bytes.length, modified, readNow, fetch };
}

/** Asks for a range and reads the answer, trying again after a lost connection or a busy server. */
async function request<T>(
  url: URL,
  range: string,
  signal: AbortSignal | undefined,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  for (let attempt = 1; ; attempt += 1) {
    let failure: DumplensError;
    try {
      const response = await fetchRange(url, range, signal);
      if (response.ok || response.status === 416) return await read(response);
      await response.body?.cancel();
      failure = refused(url, response);
      if (response.status < 500 && ![408, 429].includes(response.status)) throw failure;
    } catch (error) {
      if (error instanceof DumplensError || signal?.aborted) throw error;
      failure = unreachable(url, error);
    }
    if (attempt === ATTEMPTS) throw failure;
    await new Promise((resolve) => setTimeout(resolve, FIRST_PAUSE_MS * 2 ** (attempt - 1)));
  }
}

async function readWhole(url: URL, response: Response): Promise<Uint8Array> {
  const reader = response.body?.getReader();
  const pieces: Uint8Array[] = [];
  let size = 0;
  for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
    size += piece.value.length;
    if (Math.max(size, Number(response.headers.get('Content-Length'))) > LARGEST_WHOLE_DOWNLOAD) {
      await reader?.cancel();
      throw withoutRanges(url);
    }
    pieces.push(piece.value);
  }
  return new Uint8Array(await new Blob(pieces).arrayBuffer());
}

function totalSize(response: Response): number | null {
  const total = /\/(\d+)$/.exec(response.headers.get('Content-Range') ?? '')?.[1];
  return total === undefined ? null : Number(total);
}

function versionOf(response: Response): string | null {
  return response.headers.get('ETag') ?? response.headers.get('Last-Modified');
}

/** A file of known size behind a URL. Every answer must come from the same version of it. */
export function remoteFile(
  url: URL,
  file: { path: string; size: number; modified: number },
  version: string | null = null,
): RangeFile {
  const read = async (response: Response, offset: number, length: number): Promise<Uint8Array> => {
    version ??= versionOf(response);
    const whole = response.status === 200 ? await readWhole(url, response) : null;
    const size = whole?.length ?? totalSize(response) ?? file.size;
    if (response.status === 416 || size !== file.size || version !== versionOf(response)) {
      throw new DumplensError(
        'changed',
        `${shown(url)} has changed on the server; open it again, and renew any index first`,
      );
    }
    return whole?.slice(offset, offset + length) ?? new Uint8Array(await response.arrayBuffer());
  };
  return {
    ...file,
    fetch: (offset, length, signal) =>
      request(url, `${String(offset)}-${String(offset + length - 1)}`, signal, (response) =>
        read(response, offset, length),
      ),
  };
}

/** Learns a file's size from a one-byte GET: HEAD may be unsigned, or tell a compressed size. */
export function probeRemoteFile(url: URL, path: string, signal?: AbortSignal): Promise<RangeFile> {
  return request(url, '0-0', signal, async (response): Promise<RangeFile> => {
    const modified = Date.parse(response.headers.get('Last-Modified') ?? '') || 0;
    if (response.status !== 206) {
      return heldFile(
        path,
        modified,
        response.ok ? await readWhole(url, response) : new Uint8Array(),
      );
    }
    await response.arrayBuffer();
    const size = totalSize(response);
    if (size === null) {
      throw new DumplensError(
        'network',
        `${shown(url)}: its size is hidden from this page. The server must send ` +
          'Access-Control-Expose-Headers: Content-Range, ETag (CORS)',
      );
    }
    return remoteFile(url, { path, size, modified }, versionOf(response));
  });
}

export async function downloadWhole(
  url: URL,
  path: string,
): Promise<{ file: RangeFile; bytes: Uint8Array }> {
  const bytes = await request(
    url,
    '0-',
    undefined,
    async (response) => new Uint8Array(await response.arrayBuffer()),
  );
  return { file: heldFile(path, 0, bytes), bytes };
}

/** One try, for a file that need not exist: across origins a 404 may look like a lost connection. */
export async function beginsWith(url: URL, text: string): Promise<boolean> {
  try {
    const response = await fetchRange(url, `0-${String(text.length - 1)}`);
    const reader = response.body?.getReader();
    const start = (await reader?.read())?.value?.subarray(0, text.length);
    await reader?.cancel();
    return response.ok && new TextDecoder().decode(start) === text;
  } catch {
    return false;
  }
}
