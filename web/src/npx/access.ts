import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d*)?$/;

export function newToken(): string {
  return randomBytes(16).toString('hex');
}

/**
 * The rules of `dumplens serve` for a server on loopback with a token; one test suite holds both to
 * them. The port is not compared, because an SSH tunnel may change it.
 */
export function refusalOf(
  { headers, url = '' }: IncomingMessage,
  token: string,
): { status: number; message: string } | undefined {
  const host = headers.host?.toLowerCase() ?? '';
  if (!LOOPBACK_HOST.test(host)) {
    return { status: 403, message: 'the Host header does not name this server' };
  }
  const origin = headers.origin?.toLowerCase() ?? 'null';
  if (origin !== 'null' && origin !== `http://${host}`) {
    return { status: 403, message: 'requests from other sites are refused' };
  }
  const offered = [
    new URLSearchParams(/\?(.*)/.exec(url)?.[1]).get('token'),
    /^bearer (.*)/i.exec(headers.authorization ?? '')?.[1],
  ];
  if (offered.some((given) => isSameSecret(given ?? '', token))) return undefined;
  const message = 'the token is missing or wrong: use the whole address printed at start';
  return { status: 401, message };
}

function isSameSecret(given: string, secret: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}
