// Whatever goes wrong around a job, it survives all but its own death.

import { once } from 'node:events';

import { connect } from 'dumplens';
import { describe, expect, test } from 'vitest';
import WebSocket from 'ws';

import { Child, RELAY, Relay, soon, type StandIn, Tunnel } from '../support/live';
import { attach, OVERFLOW, pausedJob } from '../support/live_job';
import { DUMPLENS, rawRequest } from '../support/servers';

/** More than the relay and the sockets on the way can buffer. */
const BIG_MIB = 96;
const LAST_VALUES = { node: 'conv1.weight', slice: '[-1,0:4]' };

async function expectToRunOn(relay: Relay, trainer: StandIn): Promise<void> {
  const job = await attach(relay.address);
  await job.waitFor('waiting');
  await job.terminate();
  expect(await trainer.ended).toBe(0);
  expect(trainer.events('failure')).toEqual([]);
}

/** A client whose request for a large tensor is stuck half way. */
async function inMidStream() {
  const relay = await Relay.start();
  const trainer = relay.startJob('--big-tensor', String(BIG_MIB));
  const tunnel = await Tunnel.to(relay);
  const job = await attach(tunnel.address);
  await job.waitFor('waiting');
  const blocked = tunnel.blockAfter(4 << 20);
  const outcome = job.tensor(LAST_VALUES).catch((error: unknown) => error);
  await blocked;
  return { relay, trainer, tunnel, job, outcome };
}

describe('in the middle of a tensor', () => {
  test('the page dies', async () => {
    const { relay, trainer, tunnel, job } = await inMidStream();
    await job.close();
    tunnel.cut();
    await expectToRunOn(relay, trainer);
  });

  test('the WebSocket breaks, and the client reconnects and asks again', async () => {
    const { relay, trainer, tunnel, job, outcome } = await inMidStream();
    tunnel.cut();
    expect(await outcome).not.toHaveProperty('values', expect.any(Array));
    await job.waitFor('waiting');
    expect(await job.tensor(LAST_VALUES)).toMatchObject({ bytes: BIG_MIB << 20, slice_shape: [4] });
    await expectToRunOn(relay, trainer);
  });

  test('the job dies, and the next one is welcome', async () => {
    const { relay, trainer, tunnel, job, outcome } = await inMidStream();
    await trainer.stop('SIGKILL');
    tunnel.unblock();
    expect(await job.waitFor('lost')).toMatchObject({ graphs: 1 });
    expect(await outcome).not.toHaveProperty('values', expect.any(Array));
    await expectToRunOn(relay, relay.startJob());
  });
});

test('a job killed while it runs is noticed without waiting for heartbeats', async () => {
  const { job, trainer } = await pausedJob();
  trainer.process.kill('SIGSTOP');
  await job.watchpoints.add(OVERFLOW);
  const stop = job.continue();
  await job.waitFor('sending');
  await trainer.stop('SIGKILL');
  expect((await stop).state).toBe('lost');
});

test('a wrong token, a foreign origin and a foreign host are refused', async () => {
  const relay = await Relay.start();
  const trainer = relay.startJob();
  const url = new URL(relay.address);
  const status = async (path: string, headers = {}) =>
    (await rawRequest(url, path, headers)).status;
  const path = `/${url.search}`;
  expect(await status(path)).toBe(200);
  expect(await status('/')).toBe(401);
  expect(await status(path, { origin: 'https://elsewhere.example' })).toBe(403);
  expect(await status(path, { host: 'elsewhere.example' })).toBe(403);
  expect(await status(`/other${url.search}`)).toBe(404);

  await expect(connect(`${url.origin}/?token=${'0'.repeat(32)}`)).rejects.toThrow(/lets us in/);
  const foreign = new WebSocket(url, { origin: 'https://elsewhere.example' });
  expect(String((await once(foreign, 'error'))[0])).toContain('403');
  const serve = new Child(DUMPLENS, ['serve', '--relay', url.origin]);
  expect(await serve.ended).toBe(2);
  expect(serve.errors).toContain('token');
  await expectToRunOn(relay, trainer);
});

test('a malformed or oversized frame closes that connection only', async () => {
  const { relay, trainer, job } = await pausedJob();
  const oversized = Buffer.alloc(33 << 20, '\x01\x23');
  for (const frame of ['text', Buffer.of(9, 33), Buffer.of(1, 34, 8, 1), oversized]) {
    const socket = new WebSocket(relay.address).on('error', () => undefined);
    await once(socket, 'open');
    socket.send(frame);
    await soon(() => socket.readyState).toBe(WebSocket.CLOSED);
  }
  expect(await job.state()).toMatchObject({ attached: true, state: 'waiting' });
  await expectToRunOn(relay, trainer);
});

test('a relay that cannot have its port says so', async () => {
  const { jobPort } = await Relay.start();
  const second = new Child(RELAY, ['--grpc-port', jobPort]);
  expect(await second.ended).toBe(2);
  expect(second.errors).toContain(`cannot listen for jobs on 127.0.0.1:${jobPort}`);
});
