import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

import { onTestFinished } from 'vitest';

import { builtPath } from './builds';

export const DUMPLENS = builtPath('bin/dumplens');
export const NATIVE_SERVER = [DUMPLENS, 'serve'];
export const NPX_SERVER = [process.execPath, builtPath('npm/cli.js')];

/** Runs a server until the test ends, and gives the address that it prints. */
export async function startServer([program = '', ...args]: string[]): Promise<URL> {
  const server = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  onTestFinished(() => void server.kill());
  const complaints = text(server.stderr);
  for await (const line of createInterface(server.stdout)) return new URL(line);
  throw new Error(await complaints);
}

export interface RawReply {
  status: number | undefined;
  headers: IncomingHttpHeaders;
  body: string;
}

/** Unlike fetch, this sends the path and the Host header just as they are given. */
export async function rawRequest(
  server: URL,
  path: string,
  headers: Record<string, string> = {},
  body?: string,
): Promise<RawReply> {
  const method = body === undefined ? 'GET' : 'POST';
  const sent = request({ host: server.hostname, port: server.port, path, method, headers }).end(
    body,
  );
  const [reply] = (await once(sent, 'response')) as [IncomingMessage];
  return { status: reply.statusCode, headers: reply.headers, body: await text(reply) };
}
