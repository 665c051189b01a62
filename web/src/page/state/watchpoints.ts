import { computed, effect, signal, untracked } from '@preact/signals';

import type { Engine } from '../../engine/engine';
import { scanned } from './analysis';
import { attempt, notify } from './notice';
import { save, saved } from './preferences';
import { resource } from './resource';
import { net, rank, step } from './selection';
import { engine, isLive, opening } from './session';

/** Counts changes of the watchpoints. Whatever shows hits asks again when it moves. */
export const watchRevision = signal(0);
/** The watchpoint whose nodes the tree's check boxes choose. */
export const editedId = signal<number | undefined>(undefined);

const list = resource(() => {
  void watchRevision.value;
  return (dump, signal) => dump.call('watchpoints.list', {}, { signal });
});
export const watchpoints = computed(() => list.value.data?.watchpoints ?? []);
export const edited = computed(() => watchpoints.value.find(({ id }) => id === editedId.value));

const catalogue = resource(() => (dump, signal) => dump.call('conditions', {}, { signal }));
export const conditions = computed(() => catalogue.value.data?.conditions ?? []);

/** Whether it is worth asking for hits. */
export const hasHits = computed(() => scanned.value && watchpoints.value.length > 0);

function countHits(filter: () => { net?: string | undefined; rank?: number | undefined }) {
  return resource(() => {
    void watchRevision.value;
    const params = filter();
    if (!hasHits.value) return undefined;
    return (dump, signal) => dump.call('hits.counts', params, { signal });
  });
}

export const allHitCounts = countHits(() => ({}));
export const rankHitCounts = countHits(() => ({ net: net.value, rank: rank.value }));

/** The marks on nodes are the hits of the step that the core stands at, so it follows the page. */
const stepCheck = resource(() => {
  const [at, changes] = [step.value, watchRevision.value];
  if (at === undefined || isLive.value || !scanned.value) return undefined;
  if (changes === 0 && !hasHits.value) return undefined;
  return (dump, signal) => dump.call('control', { mode: 'jump', step: at }, { signal });
});

/** Changes whenever the marks on nodes may have. */
export const marksKey = computed(() =>
  [scanned.value, watchRevision.value, stepCheck.value.loading].join(),
);

export async function watchFileText(dump: Engine): Promise<string> {
  const { version, watchpoints: all } = await dump.call('watchpoints.export', {});
  return `${JSON.stringify({ version, watchpoints: all }, null, 2)}\n`;
}

/** A report carries its own watchpoints, and the relay keeps a job's. No URL query is stored. */
function storageName(): string | undefined {
  const open = opening.peek();
  return open?.kind === 'dump' ? open.name : undefined;
}

/** Makes a change to the watchpoints, shows its effect everywhere, and keeps it for the next visit. */
export async function changeWatchpoints(change: (dump: Engine) => Promise<unknown>): Promise<void> {
  const [dump, name] = [engine.peek(), storageName()];
  if (!dump) return;
  await change(dump);
  if (name !== undefined) {
    const entry = { dump: name, text: await watchFileText(dump) };
    const isKept = save(({ watchFiles }) => ({
      watchFiles: [entry, ...watchFiles.filter((other) => other.dump !== name)],
    }));
    if (!isKept) notify('This browser cannot keep watchpoints. Export them before you leave.');
  }
  watchRevision.value++;
}

async function restore(dump: Engine): Promise<void> {
  const kept = saved.peek().watchFiles.find((entry) => entry.dump === storageName());
  if (!kept) return;
  await dump.call('watchpoints.import', { watch: kept.text, replace: true });
  watchRevision.value++;
}

effect(() => {
  const dump = engine.value;
  editedId.value = undefined;
  if (dump) attempt(untracked(() => restore(dump)));
});
