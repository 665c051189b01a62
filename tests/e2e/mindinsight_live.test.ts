// MindInsight's live cases, through `dumplens serve --relay` and a real gRPC client.

import { describe, expect, test } from 'vitest';

import { hasShared } from '../support/builds';
import { Relay, soon } from '../support/live';
import {
  askOverHttp,
  type Case,
  goldenPath,
  loadGolden,
  runCase,
} from '../support/mindinsight_golden';
import { NATIVE_SERVER, startServer } from '../support/servers';

/** MindInsight refuses this client's version. Dumplens accepts any. */
const DIFFERENT_ON_PURPOSE = 'mismatch';

function liveCases(): Case[] {
  const { cases, setups } = loadGolden();
  return cases.filter(({ setup }) => setups[setup]?.kind !== 'dump');
}

describe.skipIf(!hasShared)("MindInsight's live cases", () => {
  test.each(hasShared ? liveCases() : [])('$id', async ({ id, setup, steps }) => {
    const relay = await Relay.start();
    const hasClient = loadGolden().setups[setup]?.kind === 'live';
    const client =
      hasClient && relay.startClient('golden_client.py', goldenPath('cases.json'), setup);
    const server = await startServer([...NATIVE_SERVER, '--relay', relay.address]);
    const commands = () => (client ? client.lines.map((line): unknown => JSON.parse(line)) : []);
    await runCase(
      id === DIFFERENT_ON_PURPOSE ? [{ await_state: 'waiting' }] : steps,
      askOverHttp(server.href, '0'),
      {
        onCommands: async (expected) => {
          await soon(() => commands().length).toBeGreaterThanOrEqual(
            (expected as unknown[]).length,
          );
          expect(commands()).toEqual(expected);
        },
      },
    );
  });
});
