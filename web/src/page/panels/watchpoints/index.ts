import './watchpoints.css';

import type { Extension } from '../../extension';
import { showPanel } from '../../state/view';
import { allHitCounts, watchpoints } from '../../state/watchpoints';
import { HitsPanel } from './hits_panel';
import { editing, WatchpointsPanel } from './watchpoints_panel';

function newWatchpoint(): void {
  showPanel('watchpoints');
  editing.value = 'new';
  setTimeout(() => document.querySelector<HTMLElement>('.watch-editor select')?.focus());
}

export default {
  panels: [
    {
      id: 'watchpoints',
      title: 'Watchpoints',
      region: 'lower-left',
      order: 10,
      component: WatchpointsPanel,
      badge: () => watchpoints.value.length,
    },
    {
      id: 'hits',
      title: 'Hits',
      region: 'lower-left',
      order: 20,
      component: HitsPanel,
      badge: () => allHitCounts.value.data?.watchpoints.reduce((sum, { hits }) => sum + hits, 0),
    },
  ],
  shortcuts: [{ key: 'w', description: 'New watchpoint', run: newWatchpoint }],
} satisfies Extension;
