import './live.css';

import { Engine } from '../../../engine/engine';
import { servingTransport } from '../../../engine/http_transport';
import { attachJob } from '../../../live/link';
import type { Extension } from '../../extension';
import { connectWorker, isLive, type Opening } from '../../state/session';
import type { View } from '../../state/view';
import { JobControls } from './controls';
import { followJobs, job } from './job';
import { JobPanel, RelayForm, relayJobPort } from './panel';
import { jobVerdict } from './words';

const JOB = { kind: 'live', name: 'Live job' } as const;

function throughRelay(relay: string, address: Opening['address']): Opening {
  return {
    ...JOB,
    host: /\/\/([^/?#]*)/.exec(relay)?.[1],
    address,
    connect: async (closed) => attachJob(await connectWorker(null, closed), relay, WebSocket),
  };
}

/** The job of a `dumplens serve --relay` that sent this page. */
async function throughServer(): Promise<Opening | undefined> {
  const http = servingTransport();
  const session = (await http?.list())?.live_session;
  if (!http || typeof session !== 'number') return undefined;
  const connect = () => Promise.resolve(new Engine(http, session));
  return { ...JOB, host: location.host, address: {}, connect };
}

function match({ dump, extra }: View): Opening | Promise<Opening | undefined> | undefined {
  if (extra?.relay) return throughRelay(extra.relay, { extra: { relay: extra.relay } });
  if (dump !== undefined) return undefined;
  return relayJobPort() === undefined ? throughServer() : throughRelay(location.href, {});
}

export default {
  start: followJobs,
  openers: [{ order: 10, match }],
  firstScreenSections: [{ order: 10, component: RelayForm }],
  panels: [
    {
      id: 'job',
      title: 'Job',
      region: 'right',
      order: 5,
      component: JobPanel,
      when: () => isLive.value,
    },
  ],
  runControls: () => (isLive.value ? JobControls : undefined),
  verdict: () => job.value && jobVerdict(job.value),
} satisfies Extension;
