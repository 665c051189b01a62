import './live.css';

import type { Extension } from '../../extension';
import { isLive } from '../../state/session';
import { JobControls } from './controls';
import { followJobs, job } from './job';
import { jobAt } from './opening';
import { JobPanel, RelayForm } from './panel';
import { jobVerdict } from './words';

export default {
  start: followJobs,
  openers: [{ order: 10, match: jobAt }],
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
