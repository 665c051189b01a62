import { symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { npyHeader } from '../support/npy';
import { Engine } from '../../web/src/engine/engine';
import { HttpTransport } from '../../web/src/engine/http_transport';
import { NATIVE_SERVER, NPX_SERVER, rawRequest, startServer } from '../support/servers';
import { OPERATORS, stepFolder, tensorPath, writeStep } from '../support/step_folder';

const PATIENCE = { timeout: 60_000 };
const ROUTES = '/v1/mindinsight/debugger';

async function firstDumpOf(address: URL) {
  const transport = new HttpTransport(address.href);
  const [dump] = (await transport.list()).dumps;
  if (!dump) throw new Error('no dump is served');
  return { transport, dump, engine: new Engine(transport, dump.session) };
}

describe.each([
  ['dumplens serve', NATIVE_SERVER],
  ['npx dumplens', NPX_SERVER],
])('%s', (_, command) => {
  test('lets in only requests with the token, its own Host and its own Origin', async () => {
    const address = await startServer([...command, stepFolder()]);
    expect(address.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[0-9a-f]{32}$/);
    const bearer = { Authorization: `Bearer ${address.searchParams.get('token')}` };
    const tunnel = { Host: 'localhost:9', Origin: 'http://localhost:9' };
    const cases: [number, string, Record<string, string>][] = [
      [200, address.search, {}],
      [200, '', bearer],
      [200, address.search, tunnel],
      [200, address.search, { Origin: 'null' }],
      [401, '', {}],
      [401, '', { Origin: 'null' }],
      [401, `?token=${'0'.repeat(32)}`, {}],
      [403, address.search, { Host: 'other.example' }],
      [403, address.search, { Host: '127.0.0.1.other.example' }],
      [403, address.search, { Origin: 'http://other.example' }],
      [403, address.search, { Origin: 'http://127.0.0.1:9' }],
    ];
    for (const [path, body] of [['/'], ['/api/dumps'], ['/api/call/info', '{}']]) {
      for (const [status, query, headers] of cases) {
        const reply = await rawRequest(address, `${path}${query}`, headers, body);
        expect(reply.status, `${path} ${query} ${JSON.stringify(headers)}`).toBe(status);
        expect(Object.keys(reply.headers).join()).not.toContain('access-control');
      }
    }
  });

  test('serves the page and no file', async () => {
    const dump = stepFolder();
    writeFileSync(join(dirname(dump), 'beside.txt'), 'private');
    const address = await startServer([...command, dump]);
    expect((await rawRequest(address, `/${address.search}`)).body).toContain('"dumplens-serve"');
    for (const path of [
      '/../beside.txt',
      '/%2e%2e/beside.txt',
      join(dirname(dump), 'beside.txt'),
    ]) {
      expect((await rawRequest(address, path + address.search)).status).toBe(404);
    }
  });

  test("answers the core's requests, with bulk data both ways and errors in words", async () => {
    const address = await startServer([...command, stepFolder()]);
    const { engine } = await firstDumpOf(address);
    expect((await engine.call('tensor', { node: 'Add-op3', step: 1 })).values).toEqual([0, 1, 3]);
    const { bytes } = await engine.callForBytes('index.export', {});
    expect(await engine.call('index.listing', {}, { bytes })).toEqual({
      files: [],
      other_shards: [],
    });
    await expect(engine.call('tensor', { node: 'absent' })).rejects.toMatchObject({
      code: 'not_found',
    });
    for (const body of ['{', '[]', '['.repeat(200_000)]) {
      expect((await rawRequest(address, `/api/call/info${address.search}`, {}, body)).status).toBe(
        400,
      );
    }
  });
});

describe('dumplens serve', () => {
  test('answers a click during a scan, and a cancelled scan stops', async () => {
    const folder = stepFolder();
    const count = 2 ** 36; // Sparse, and far too long to finish.
    writeFileSync(tensorPath(folder, 0, 0, 0), npyHeader([count]));
    truncateSync(tensorPath(folder, 0, 0, 0), npyHeader([count]).length + 4 * count);
    const { engine, transport } = await firstDumpOf(await startServer([...NATIVE_SERVER, folder]));

    const cancel = new AbortController();
    let done = 0;
    const scan = engine.call(
      'scan',
      {},
      { signal: cancel.signal, onProgress: (now) => (done = now.done) },
    );
    await expect.poll(() => done, PATIENCE).toBeGreaterThan(0);
    expect((await engine.call('tensor', { node: 'Add-op2', step: 1 })).values).toEqual([0, 1, 2]);
    cancel.abort();
    await expect(scan).rejects.toMatchObject({ name: 'AbortError' });

    // The server looks for new files only when no request is running.
    writeStep(folder, 0, 2);
    await expect.poll(async () => (await transport.list()).dumps[0]?.generation, PATIENCE).toBe(1);
  });

  test('follows a growing dump and keeps what it has scanned', async () => {
    const folder = stepFolder();
    const { engine, transport, dump } = await firstDumpOf(
      await startServer([...NATIVE_SERVER, folder]),
    );
    await engine.call('scan', {});
    writeStep(folder, 0, 2);
    await new Promise<void>((grown) => {
      const stop = transport.follow(dump, () => {
        stop();
        grown();
      });
    });
    const { tensors } = await engine.call('stats', { scan: false });
    expect(tensors).toHaveLength(3 * OPERATORS);
    expect(tensors.filter((row) => row.max === null).map((row) => row.step)).toEqual([2, 2, 2, 2]);
  });

  test('goes without a token on loopback only, and still refuses other sites', async () => {
    const address = await startServer([...NATIVE_SERVER, '--no-token']);
    expect((await rawRequest(address, '/')).status).toBe(200);
    for (const headers of [
      { Origin: 'null' },
      { Origin: 'http://other.example' },
      { Host: 'other.example' },
    ]) {
      expect((await rawRequest(address, '/', headers)).status).toBe(403);
    }
    await expect(
      startServer([...NATIVE_SERVER, '--no-token', '--host', '0.0.0.0']),
    ).rejects.toThrow('loopback only');
  });

  test('follows a link out of the dump only when told to', async () => {
    const [folder, outside] = [stepFolder(), stepFolder([1])];
    symlinkSync(join(outside, 'rank_1'), join(folder, 'rank_1'));
    const infoWith = async (...flags: string[]) => {
      const { engine } = await firstDumpOf(await startServer([...NATIVE_SERVER, folder, ...flags]));
      return engine.call('info', {});
    };
    expect(await infoWith()).toMatchObject({ ranks: [0], warnings: [{ path: 'dump/rank_1' }] });
    expect(await infoWith('--follow-links')).toMatchObject({ ranks: [0, 1], warnings: [] });
  });

  test('says why it cannot start', async () => {
    const { port } = await startServer(NATIVE_SERVER);
    await expect(startServer([...NATIVE_SERVER, '--port', port])).rejects.toThrow(`port ${port}`);
    await expect(startServer([...NATIVE_SERVER, join(stepFolder(), 'absent')])).rejects.toThrow(
      'absent',
    );
  });

  test("opens as MindInsight's sessions only the dumps that it was given", async () => {
    const [first, second, other] = [stepFolder(), stepFolder(), stepFolder()];
    const address = await startServer([...NATIVE_SERVER, first, second, '--no-token']);
    const ask = async (route: string, body?: object) => {
      const reply = await rawRequest(address, ROUTES + route, {}, body && JSON.stringify(body));
      return [reply.status, JSON.parse(reply.body) as unknown];
    };
    const open = (dump_dir: string) => ask('/sessions', { session_type: 'OFFLINE', dump_dir });
    const refusal = (status: number, error_code: string) => [status, { error_code }];

    expect(await ask('/sessions')).toEqual([200, { train_jobs: { [first]: '1', [second]: '2' } }]);
    expect(await open(second)).toEqual([200, '2']);
    expect(await open('./dump')).toEqual([200, '1']);
    for (const path of [other, dirname(first), `${first}/..`, '']) {
      expect(await open(path)).toMatchObject(refusal(400, '5054B081'));
    }
    expect(await ask('/sessions', { session_type: 'ONLINE' })).toMatchObject(
      refusal(400, '5054B282'),
    );
    expect(await ask('/sessions/3/retrieve', {})).toMatchObject(refusal(400, '5054B281'));
    expect(await ask('/sessions/0/delete', {})).toMatchObject(refusal(500, '50540000'));
    expect(await ask('/sessions/2/delete', {})).toEqual([200, null]);
  });
});
