import { effect, type ReadonlySignal, signal, untracked } from '@preact/signals';

import { engine, explainFailure, revision } from './session';
import type { Load, Loaded } from './use_call';

const NOTHING = { data: undefined, error: undefined, loading: false };

/**
 * An answer that several panels share. `ask` reads signals and says what to load; it is loaded again
 * whenever those or the data change.
 */
export function resource<T>(ask: () => Load<T> | undefined): ReadonlySignal<Loaded<T>> {
  const state = signal<Loaded<T>>(NOTHING);
  effect(() => {
    const dump = revision.value > 0 ? engine.value : undefined;
    const load = dump && ask();
    if (!load) {
      state.value = NOTHING;
      return undefined;
    }
    const controller = new AbortController();
    const settle = (data: T | undefined, error?: string) => {
      if (!controller.signal.aborted) state.value = { data, error, loading: false };
    };
    state.value = { data: state.peek().data, error: undefined, loading: true };
    untracked(() => load(dump, controller.signal)).then(settle, (error: unknown) => {
      if (!controller.signal.aborted) settle(undefined, explainFailure(error));
    });
    return () => {
      controller.abort();
    };
  });
  return state;
}
