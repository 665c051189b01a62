import type { VNode } from 'preact';

import type { Relative } from '../../../api/graph';
import { selectedNodeQuery } from '../../state/tree';
import { useCall } from '../../state/use_call';
import { view } from '../../state/view';
import { marksKey } from '../../state/watchpoints';
import { NodeLink } from '../../ui/labels';
import { MarkBadges } from '../../ui/mark_badges';
import { countText } from '../../ui/text';

const LISTED = 30;

function Relatives(props: { side: 'input' | 'output'; all: Relative[]; count: number }) {
  const { side, all, count } = props;
  return (
    <dd class={`relatives ${side}`}>
      {all.map(({ node, graph, label, slot, marks }, index) => (
        <span key={index} class="row">
          <NodeLink
            to={{ node: node ?? label, graph, slot: side === 'input' ? slot : undefined }}
          />
          <MarkBadges marks={marks} />
        </span>
      ))}
      {count === 0 && <span class="muted">nothing</span>}
      {count > all.length && <span class="muted">and {countText(count - all.length)} more</span>}
    </dd>
  );
}

/** Where the selected output comes from and goes to, looking through tuples and loads. */
export function Relations(): VNode | null {
  const query = selectedNodeQuery.value;
  const slot = view.value.io === 'input' ? 0 : (view.value.slot ?? 0);
  const { data } = useCall(
    'graph.relations',
    query && { ...query, slot, limit: LISTED },
    marksKey.value,
  );
  if (!data || data.producer_count + data.consumer_count === 0) return null;
  return (
    <section class="section">
      <h3>Relations of output {slot}</h3>
      <dl class="facts">
        <dt>Made from</dt>
        <Relatives side="input" all={data.producers} count={data.producer_count} />
        <dt>Read by</dt>
        <Relatives side="output" all={data.consumers} count={data.consumer_count} />
      </dl>
    </section>
  );
}
