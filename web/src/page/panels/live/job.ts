import { batch, computed, effect, signal, untracked } from '@preact/signals';

import type { JobState } from '../../../api/live';
import type { ControlParams } from '../../../api/watch';
import type { Engine } from '../../../engine/engine';
import { statesOf } from '../../../live/link';
import { analysisState, cancelAnalysis, diagnosis, startAnalysis } from '../../state/analysis';
import { attempt } from '../../state/notice';
import { engine, explainFailure, isLive, refresh } from '../../state/session';
import { navigate, select } from '../../state/view';

/** A fast job reports every step; the page need not draw them all. */
const REDRAW_MS = 80;

export const job = signal<JobState | undefined>(undefined);

export const isPaused = computed(() => !!job.value?.attached && job.value.state === 'waiting');
export const maySteer = computed(() => !!job.value?.attached && job.value.steering !== 'another');

export function control(params: ControlParams): void {
  if (engine.value) attempt(engine.value.call('control', params));
}

export function takeOver(): void {
  if (engine.value) attempt(engine.value.call('live.take_over', {}));
}

export function diagnosePause(): void {
  startAnalysis({ step: job.peek()?.step ?? 0 });
}

function dropDiagnosis(): void {
  batch(() => {
    cancelAnalysis();
    diagnosis.value = undefined;
    analysisState.value = 'done';
  });
}

async function show(now: JobState, before: JobState | undefined): Promise<void> {
  const moved = now.pause !== before?.pause;
  // What was found before the job died is kept.
  if (moved && now.state !== 'lost') dropDiagnosis();
  if (now.scene !== before?.scene) await refresh();
  job.value = now;
  if (now.state !== 'waiting') return;
  const arrived = moved || before.state !== 'waiting';
  if (arrived) navigate({ step: now.step ?? 0 }, { replace: true });
  // A reloaded page keeps the node of its address.
  if (arrived && before && now.node) select({ node: now.node }, {}, { replace: true });
  if (now.non_finite && (arrived || !before.non_finite)) diagnosePause();
}

async function follow(live: Engine, signal: AbortSignal): Promise<void> {
  for await (const state of statesOf(live, signal)) {
    await show(state, job.peek());
    await new Promise((resolve) => setTimeout(resolve, REDRAW_MS));
  }
}

/** Keeps the page on the job's present pause, and looks for the cause of a NaN at once. */
export function followJobs(): void {
  effect(() => {
    const live = isLive.value ? engine.value : undefined;
    if (!live) return undefined;
    const stop = new AbortController();
    follow(live, stop.signal).catch((error: unknown) => {
      if (!stop.signal.aborted) explainFailure(error);
    });
    return () => {
      stop.abort();
      job.value = undefined;
    };
  });
  effect(() => {
    const cause = diagnosis.value?.verdict === 'fault' ? diagnosis.value.findings[0] : undefined;
    untracked(() => {
      if (!isLive.value || !cause?.node) return;
      select({ ...cause, node: cause.node }, { panel: ['values', 'findings'] }, { replace: true });
    });
  });
}
