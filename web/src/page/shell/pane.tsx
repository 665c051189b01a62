import { useComputed } from '@preact/signals';
import type { VNode } from 'preact';
import { useErrorBoundary } from 'preact/hooks';

import { collect, type Panel, type Region } from '../extension';
import { info, isLive, messageOf } from '../state/session';
import { showPanel, view } from '../state/view';
import { Button } from '../ui/button';
import { Empty } from '../ui/labels';
import { countText } from '../ui/text';
import { useOwnFrame } from '../ui/use_own_frame';

export function panelsOf(region: Region): Panel[] {
  // The bottom pane is for values. A bare graph has none, and can use the room.
  if (region === 'bottom' && info.value?.tensors === 0 && !isLive.value) return [];
  return collect((extension) => extension.panels).filter(
    (panel) => panel.region === region && (panel.when?.() ?? true),
  );
}

/** Keeps a fault in one panel from taking the page down. */
function Guarded({ panel }: { panel: Panel }) {
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  if (!error) return <panel.component />;
  return (
    <Empty>
      This panel failed: {messageOf(error)}
      <Button onClick={retry}>Try again</Button>
    </Empty>
  );
}

function Tab({ panel, isFront }: { panel: Panel; isFront: boolean }) {
  const count = panel.badge?.();
  return (
    <button
      type="button"
      role="tab"
      id={`tab-${panel.id}`}
      aria-selected={isFront}
      tabIndex={isFront ? 0 : -1}
      onClick={() => {
        showPanel(panel.id);
      }}
    >
      {panel.title}
      {!!count && <span class="badge tone-note">{countText(count)}</span>}
    </button>
  );
}

export function Pane({
  region,
  size,
}: {
  region: Region;
  size?: number | undefined;
}): VNode | null {
  const isDue = useOwnFrame();
  const panels = panelsOf(region);
  const chosen = useComputed(() =>
    view.value.panel?.find((id) => panelsOf(region).some((panel) => panel.id === id)),
  ).value;
  const front = panels.find((panel) => panel.id === chosen) ?? panels[0];
  if (!front) return null;

  const onKeyDown = (event: KeyboardEvent) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = move && !event.altKey && panels.at((panels.indexOf(front) + move) % panels.length);
    if (!next) return;
    showPanel(next.id);
    document.getElementById(`tab-${next.id}`)?.focus();
  };
  return (
    <div class="pane" id={`pane-${region}`} style={size ? { flex: `0 0 ${String(size)}px` } : {}}>
      <div
        class="tabs"
        role="tablist"
        aria-label={`Panels of the ${region} pane`}
        onKeyDown={onKeyDown}
      >
        {panels.map((panel) => (
          <Tab key={panel.id} panel={panel} isFront={panel === front} />
        ))}
      </div>
      <div
        class="panel"
        role="tabpanel"
        id={`panel-${front.id}`}
        aria-labelledby={`tab-${front.id}`}
        aria-busy={!isDue}
      >
        {isDue && <Guarded key={front.id} panel={front} />}
      </div>
    </div>
  );
}
