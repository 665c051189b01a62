// Replays requests whose replies were recorded from MindInsight.
import { readFileSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { BUILDS, sharedPath } from './builds';
import { NATIVE_SERVER, startServer } from './servers';

export interface Answer {
  status: number;
  body: unknown;
}

/** `older` is true for the routes that name no session. */
export type Ask = (
  method: 'GET' | 'POST',
  route: string,
  args: Record<string, unknown>,
  older: boolean,
) => Promise<Answer>;

export interface Step {
  post?: string;
  get?: string;
  body?: Record<string, unknown>;
  query?: Record<string, unknown>;
  status?: number;
  expect?: unknown;
  expect_file?: string;
  expect_subset?: object;
  expect_commands_file?: string;
  ignore?: string[];
  before_fetch?: boolean;
  await_state?: string;
  await_event?: object;
}

export interface Setup {
  kind: 'live' | 'live_without_client' | 'dump';
  backend?: string;
  graph_names?: string[];
  ms_version?: string;
  ranks?: number;
  graphs?: { file_id: number; name?: string; root_name?: string }[];
  execution_history?: Record<string, number[]>;
  dumped_iterations?: Record<string, number[]>;
}

export interface Case {
  id: string;
  setup: string;
  steps: Step[];
}

export interface Golden {
  ignore: string[];
  dump: { metadata_files: Record<string, unknown> };
  setups: Record<string, Setup>;
  cases: Case[];
}

export interface RunOptions {
  /** More dotted paths to leave out of both sides. */
  ignore?: string[];
  /** Handles `expect_commands_file`. */
  onCommands?: (expected: unknown) => Promise<void> | void;
}

const OLDER_PREFIX = '/v1/mindinsight/debugger/';
const PATIENCE = { timeout: 60_000, interval: 20 };

/** What a reply may already say of a tensor that MindInsight had not fetched yet. */
const FETCHED = ['step', 'dtype', 'shape', 'bytes', 'tensor_status', 'has_prev_step', 'value'].map(
  (key) => `tensor_history.*.${key}`,
);

export const goldenPath = (file: string): string => sharedPath('mindinsight-golden', file);
export const readGolden = (file: string): unknown =>
  JSON.parse(readFileSync(goldenPath(file), 'utf8'));
export const loadGolden = (): Golden => readGolden('cases.json') as Golden;

function remove(value: unknown, [key, ...rest]: string[]): void {
  if (typeof value !== 'object' || value === null || key === undefined) return;
  const children = value as Record<string, unknown>;
  if (key === '**') remove(value, rest);
  if (key === '*' || key === '**') {
    for (const child of Object.values(children)) remove(child, key === '*' ? rest : [key, ...rest]);
  } else if (rest.length === 0) {
    Reflect.deleteProperty(children, key);
  } else {
    remove(children[key], rest);
  }
}

function without(paths: string[], value: unknown): unknown {
  const copy = structuredClone(value);
  for (const path of paths) remove(copy, path.split('.'));
  return copy;
}

function holds(value: unknown, subset: unknown): boolean {
  if (typeof subset !== 'object' || subset === null) return value === subset;
  const fields = (value ?? {}) as Record<string, unknown>;
  return Object.entries(subset).every(([key, part]) => holds(fields[key], part));
}

/** Follows `poll-data` from `pos` to an event that has `wanted`, and gives the position after it. */
export async function awaitEvent(ask: Ask, wanted: object, pos = '0'): Promise<string> {
  await vi.waitUntil(async () => {
    const { body } = await ask('GET', 'poll-data', { pos }, false);
    pos = (body as { metadata: { pos: string } }).metadata.pos;
    return holds(body, wanted);
  }, PATIENCE);
  return pos;
}

async function awaitState(ask: Ask, state: string): Promise<void> {
  await vi.waitFor(async () => {
    const { body } = await ask('POST', 'retrieve', { mode: 'all' }, false);
    expect(body).toMatchObject({ metadata: { state } });
  }, PATIENCE);
}

async function checkRequest(ask: Ask, step: Step, ignore: string[]): Promise<void> {
  const route = step.post ?? step.get ?? '';
  const { status, body } = await ask(
    step.post === undefined ? 'GET' : 'POST',
    route.replace(OLDER_PREFIX, ''),
    step.body ?? step.query ?? {},
    route.startsWith(OLDER_PREFIX),
  );
  expect(status, `${route}: ${JSON.stringify(body).slice(0, 300)}`).toBe(step.status ?? 200);
  if (step.expect_subset) expect(body, route).toMatchObject(step.expect_subset);
  const expected = step.expect_file === undefined ? step.expect : readGolden(step.expect_file);
  if (expected === undefined) return;
  const paths = [...ignore, ...(step.ignore ?? []), ...(step.before_fetch ? FETCHED : [])];
  expect(without(paths, body), route).toEqual(without(paths, expected));
}

export async function runCase(steps: Step[], ask: Ask, options: RunOptions = {}): Promise<void> {
  const ignore = [...loadGolden().ignore, ...(options.ignore ?? [])];
  let pos = '0';
  for (const step of steps) {
    if (step.await_state !== undefined) {
      await awaitState(ask, step.await_state);
      pos = '0';
    } else if (step.await_event) {
      pos = await awaitEvent(ask, step.await_event, pos);
    } else if (step.expect_commands_file !== undefined) {
      if (!options.onCommands) throw new Error('this case needs a live job');
      await options.onCommands(readGolden(step.expect_commands_file));
    } else {
      await checkRequest(ask, step, ignore);
    }
  }
}

/** Asks a `dumplens serve` at the address that it printed. */
export function askOverHttp(address: string, session: string): Ask {
  return async (method, route, args, older) => {
    const url = new URL(address);
    url.pathname = `${OLDER_PREFIX}${older ? '' : `sessions/${session}/`}${route}`;
    if (method === 'GET') {
      for (const [key, value] of Object.entries(args)) url.searchParams.set(key, String(value));
    }
    const response = await fetch(url, {
      method,
      headers: { 'content-type': 'application/json' },
      body: method === 'POST' ? JSON.stringify(args) : null,
    });
    return { status: response.status, body: await response.json() };
  };
}

/** The native core answers through `dumplens serve`, and the WASM core through `request()`. */
export const TRANSPORTS = BUILDS.map((build) => ({
  name: build.name,
  async open(dump: string): Promise<Ask> {
    if (build.name === 'native') {
      return askOverHttp((await startServer([...NATIVE_SERVER, dump])).href, '1');
    }
    const opened = await build.open(dump);
    return (method, route, args, older) =>
      opened.request(method, older ? OLDER_PREFIX + route : route, args);
  },
}));
