import { computed, effect, signal } from '@preact/signals';

import type { Category, SearchParams } from '../../../api/graph';
import { net, rank } from '../../state/selection';
import { engine } from '../../state/session';
import { select, view } from '../../state/view';

export interface Query {
  text: string;
  regex: boolean;
  type: string;
  source: string;
  category?: Category | undefined;
  graph?: number | undefined;
  allRanks: boolean;
}

const NO_QUERY: Query = { text: '', regex: false, type: '', source: '', allRanks: false };

export const query = signal(NO_QUERY);
/** The position of the current match. */
export const matchIndex = signal(-1);

export function changeQuery(change: Partial<Query>): void {
  query.value = { ...query.peek(), ...change };
}

const lineKey = computed(() => view.value.extra?.['line']);

/** The source line that a link asked for the nodes of. */
export const sourceLine = computed(() => {
  const [, file, line] = /^(.+):(\d{1,9})$/s.exec(lineKey.value ?? '') ?? [];
  return file === undefined ? undefined : { file, line: Number(line) };
});

/** Undefined while nothing is searched for. */
export const searchParams = computed<SearchParams | undefined>(() => {
  const { text, type, source, category, graph, regex, allRanks } = query.value;
  const asked = Object.entries({ text, type, source, category, graph, ...sourceLine.value }).filter(
    ([, value]) => value !== '' && value !== undefined,
  );
  if (asked.length === 0) return undefined;
  const where = { net: net.value, rank: allRanks ? undefined : rank.value };
  return { ...Object.fromEntries(asked), regex, ...where };
});

/** Selects the next (1) or the previous (-1) match, around the ends. */
export async function stepThroughMatches(direction: 1 | -1): Promise<void> {
  const [dump, params] = [engine.peek(), searchParams.peek()];
  if (!dump || !params) return;
  const { total } = await dump.call('search', { ...params, limit: 1 });
  if (total === 0) return;
  const from = matchIndex.peek() < 0 && direction < 0 ? 0 : matchIndex.peek();
  const offset = (matchIndex.value = (from + direction + total) % total);
  const [match] = (await dump.call('search', { ...params, offset, limit: 1 })).nodes;
  if (match) select(match, { panel: ['node'] });
}

effect(() => {
  void searchParams.value;
  matchIndex.value = -1;
});

effect(() => {
  if (!engine.value) query.value = NO_QUERY;
});
