import { DumplensError } from './engine';
import { RangeCache } from './range_cache';
import { probeRemoteFile } from './remote_file';

/** Sends a request that needs no open dump. */
export type Ask = (method: string, params: object, bytes: Uint8Array) => Promise<unknown>;

export function isUrl(source: string | URL): boolean {
  return source instanceof URL || /^https?:\/\//i.test(source);
}

function parseUrl(source: string | URL): URL {
  try {
    const url = new URL(source);
    if (url.protocol === 'http:' || url.protocol === 'https:') return url;
  } catch {
    // Reported below, without the text: it may hold a secret.
  }
  throw new DumplensError('invalid_argument', 'only http and https addresses can be opened');
}

/** Opens an archive or a single file from its address. */
export async function openRemoteDump(source: string | URL, _ask: Ask): Promise<RangeCache> {
  const url = parseUrl(source);
  const name = decodeURIComponent(url.pathname.split('/').filter(Boolean).pop() ?? url.host);
  return new RangeCache(name, [await probeRemoteFile(url, name)]);
}
