import { signal } from '@preact/signals';

import { explainFailure } from './session';

const SHOWN_MS = 4000;

export const notice = signal<{ text: string; isError: boolean } | undefined>(undefined);

/** A short message at the foot of the page. */
export function notify(text: string): void {
  const shown = { text, isError: false };
  notice.value = shown;
  setTimeout(() => {
    if (notice.peek() === shown) notice.value = undefined;
  }, SHOWN_MS);
}

/** Lets an action run on; if it fails, the reason stays on screen until it is dismissed. */
export function attempt(action: Promise<unknown>): void {
  action.catch((error: unknown) => {
    notice.value = { text: explainFailure(error), isError: true };
  });
}
