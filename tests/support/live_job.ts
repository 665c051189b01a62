import { connect, type Job } from 'dumplens';
import { onTestFinished } from 'vitest';

import { Relay } from './live';

export const OVERFLOW = { condition: { id: 'tensor_overflow' } };

/** A client that is closed with the test. */
export async function attach(address: string): Promise<Job> {
  const job = await connect(address);
  onTestFinished(() => job.close());
  return job;
}

/** A relay, the stand-in job at its first pause, and a client. */
export async function pausedJob(...options: string[]) {
  const relay = await Relay.start();
  const trainer = relay.startJob(...options);
  const job = await attach(relay.address);
  await job.waitFor('waiting');
  return { relay, trainer, job };
}
