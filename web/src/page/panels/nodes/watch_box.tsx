import type { VNode } from 'preact';

import type { Marks } from '../../../api/graph';
import type { NodeEdit } from '../../../api/watch';
import { attempt } from '../../state/notice';
import { changeWatchpoints, edited } from '../../state/watchpoints';

const CHECKED = { none: 'false', some: 'mixed', all: 'true' } as const;

export function setWatched(edit: Omit<NodeEdit, 'id'>): void {
  const id = edited.value?.id;
  if (id === undefined) return;
  attempt(changeWatchpoints((dump) => dump.call('watchpoints.nodes', { id, ...edit })));
}

export interface Watchable {
  path: string;
  marks: Marks | undefined;
}

export function toggleWatched({ path, marks }: Watchable): void {
  if (marks?.watched) setWatched({ watched: marks.watched !== 'all', nodes: [path] });
}

/** The `aria-checked` of a row while a watchpoint's nodes are being chosen. */
export function checkedState(item: Watchable | undefined): string | undefined {
  const watched = edited.value && item?.marks?.watched;
  return watched && CHECKED[watched];
}

/** A three-state box. Its row carries the state for screen readers, and Space toggles it. */
export function WatchBox({ item }: { item: Watchable }): VNode | null {
  if (!edited.value) return null;
  return (
    <span
      class="watch-box"
      data-watched={item.marks?.watched}
      onClick={(event) => {
        event.stopPropagation();
        toggleWatched(item);
      }}
    />
  );
}
