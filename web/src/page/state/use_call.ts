import { useEffect, useState } from 'preact/hooks';

import type { Methods } from '../../api/methods';
import type { Engine, Params, Result } from '../../engine/engine';
import { engine, explainFailure, revision } from './session';

export interface Loaded<T> {
  /** While `loading`, the answer to the previous question, so that nothing flickers. */
  data: T | undefined;
  error: string | undefined;
  loading: boolean;
}

export type Load<T> = (engine: Engine, signal: AbortSignal) => Promise<T>;

/**
 * Runs `load` again whenever `key` (compared as JSON) or the data changes, and cancels the previous
 * run. An undefined `load` asks nothing.
 */
export function useLoad<T>(key: unknown, load: Load<T> | undefined): Loaded<T> {
  const current = engine.value;
  const question = load && current && JSON.stringify([key, revision.value]);
  const [answer, setAnswer] = useState<{ question: string; data?: T; error?: string }>();

  useEffect(() => {
    if (!question) {
      setAnswer(undefined);
      return;
    }
    const controller = new AbortController();
    const { signal } = controller;
    load(current, signal).then(
      (data) => {
        if (!signal.aborted) setAnswer({ question, data });
      },
      (error: unknown) => {
        if (!signal.aborted) setAnswer({ question, error: explainFailure(error) });
      },
    );
    return () => {
      controller.abort();
    };
  }, [question]);

  if (!question) return { data: undefined, error: undefined, loading: false };
  const loading = answer?.question !== question;
  return { data: answer?.data, error: loading ? undefined : answer.error, loading };
}

/** One request to the open dump. Undefined `params` ask nothing; `key` is one more reason to ask again. */
export function useCall<M extends keyof Methods>(
  method: M,
  params: Params<M> | undefined,
  key?: unknown,
): Loaded<Result<M>> {
  return useLoad(
    [method, params, key],
    params && ((dump, signal) => dump.call(method, params, { signal })),
  );
}
