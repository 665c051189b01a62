import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

import { expect, onTestFinished } from 'vitest';

const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The sanitizer script points this at its own builds. */
const RELAY = process.env.DUMPLENS_RELAY ?? fromRoot('build/bin/dumplens-relay');
const PYTHON = '/usr/bin/python3';

export const EXAMPLE_RUN = fromRoot('web/example/example.zip');
/** The example's fault: a logarithm of zero in its fourth replayed step. */
export const ORIGIN = 'Default/network-WithLossCell/_loss_fn-DigitLoss/Log-op116';
export const FAULTY_STEP = 3;

/** A process that is ended with the test. */
export class Child {
  readonly lines: string[] = [];
  errors = '';
  readonly process: ChildProcess;
  /** The exit status, or null after a signal. */
  readonly ended: Promise<number | null>;

  constructor(program: string, args: string[]) {
    const child = spawn(program, args, { env: { ...process.env, PYTHONDONTWRITEBYTECODE: '1' } });
    this.process = child;
    createInterface(child.stdout).on('line', (line) => this.lines.push(line));
    child.stderr.on('data', (text: Buffer) => (this.errors += text.toString()));
    this.ended = once(child, 'close').then(([status]) => status as number | null);
    onTestFinished(async () => {
      await this.stop();
    });
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.process.kill(signal);
    return this.ended;
  }

  async line(index: number): Promise<string> {
    await soon(() => this.lines[index] ?? this.errors).not.toBe('');
    return this.lines[index] ?? Promise.reject(new Error(this.errors));
  }
}

export function soon<T>(read: () => T | Promise<T>) {
  return expect.poll(read, { timeout: 60_000, interval: 10 });
}

export interface JobEvent {
  event: string;
  [detail: string]: unknown;
}

export class StandIn extends Child {
  /** What the job has logged of this kind. */
  events(kind: string): JobEvent[] {
    const all = this.lines.map((line) => JSON.parse(line) as JobEvent);
    return all.filter(({ event }) => event === kind);
  }
}

export class Relay {
  private constructor(
    readonly child: Child,
    readonly address: string,
    readonly jobPort: string,
  ) {}

  /** On ports that the system chooses. The test fails unless the relay lives to its end. */
  static async start(...options: string[]): Promise<Relay> {
    const child = new Child(RELAY, ['--port', '0', '--grpc-port', '0', ...options]);
    onTestFinished(async () => {
      expect(await child.stop(), child.errors).toBe(0);
    });
    return new Relay(child, await child.line(0), (await child.line(1)).replace(/.*=/, ''));
  }

  /** Replays the example run. */
  startJob(...options: string[]): StandIn {
    return this.startClient('training_client.py', EXAMPLE_RUN, '--log', '-', ...options);
  }

  startClient(script: string, ...args: string[]): StandIn {
    const path = fromRoot(`tests/oracles/live/${script}`);
    return new StandIn(PYTHON, [path, '--port', this.jobPort, ...args]);
  }
}
