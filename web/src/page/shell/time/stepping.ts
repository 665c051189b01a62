import { computed, signal } from '@preact/signals';

import type { Engine } from '../../../engine/engine';
import type { Shortcut } from '../../extension';
import { attempt, notify } from '../../state/notice';
import { rank, rankRuns, step } from '../../state/selection';
import { engine, info, isLive } from '../../state/session';
import { navigate } from '../../state/view';

const stepsWithData = computed(() =>
  [...new Set(rankRuns.value.filter((run) => run.tensors > 0).map((run) => run.step))].sort(
    (a, b) => a - b,
  ),
);

export const previousStep = computed(() =>
  stepsWithData.value.filter((s) => s < (step.value ?? 0)).at(-1),
);
export const nextStep = computed(() => stepsWithData.value.find((s) => s > (step.value ?? 0)));

/** Set while "continue" is at work; aborting it pauses. */
export const running = signal<AbortController | undefined>(undefined);

export function goToStep(to: number | undefined): void {
  if (to !== undefined) navigate({ step: to });
}

/** Goes to a typed step or, if that was not dumped, to the nearest one that was. */
export function jumpToStep(wanted: number): void {
  const [nearest] = [...stepsWithData.value].sort(
    (a, b) => Math.abs(a - wanted) - Math.abs(b - wanted),
  );
  if (nearest !== wanted) notify(`Step ${String(wanted)} is not in the dump.`);
  goToStep(nearest);
}

/** Stays on this rank if it has a hit in that step, and otherwise goes to one that has. */
async function showHitsOf(dump: Engine, at: number | null): Promise<void> {
  const firstHit = async (onRank?: number) =>
    (await dump.call('hits', { step: at, rank: onRank, limit: 1 })).nodes[0];
  const hit = (await firstHit(rank.value)) ?? (await firstHit());
  navigate({ step: at ?? undefined, rank: hit?.rank ?? rank.value, panel: ['hits'] });
}

/** Goes on by `steps`, or to the end if that is -1, and stops early at a hit. */
export async function continueRun(steps: number): Promise<void> {
  const dump = engine.value;
  if (!dump || running.value || isLive.value || nextStep.value === undefined) return;
  const { signal } = (running.value = new AbortController());
  try {
    await dump.call('control', { mode: 'jump', step: step.value ?? null }, { signal });
    const params = { mode: 'continue', steps, stop_at_hit: true } as const;
    const state = await dump.call('control', params, { signal });
    if (state.hits > 0) await showHitsOf(dump, state.step);
    else goToStep(state.step ?? undefined);
    if (state.hits === 0 && state.at_end) notify('The dump ends here, with no further hit.');
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    running.value = undefined;
  }
}

function switchRank(by: number): void {
  const ranks = info.value?.ranks ?? [];
  const to = ranks[ranks.indexOf(rank.value ?? 0) + by];
  if (to !== undefined) navigate({ rank: to });
}

export const TIME_SHORTCUTS: Shortcut[] = [
  {
    key: '[',
    description: 'Previous step',
    run: (): void => {
      goToStep(previousStep.value);
    },
  },
  {
    key: ']',
    description: 'Next step',
    run: (): void => {
      goToStep(nextStep.value);
    },
  },
  {
    key: '{',
    description: 'Previous rank',
    run: (): void => {
      switchRank(-1);
    },
  },
  {
    key: '}',
    description: 'Next rank',
    run: (): void => {
      switchRank(1);
    },
  },
  {
    key: 'h',
    description: 'Continue until a hit',
    run: (): void => {
      attempt(continueRun(-1));
    },
  },
];
