import type { VNode } from 'preact';
import { useState } from 'preact/hooks';

import type { Subject } from '../../../api/tensor_view';
import { useCall } from '../../state/use_call';
import { Button } from '../../ui/button';
import { countText, numberText } from '../../ui/text';

/** A larger tensor is read once more only on request. */
const MOST_ELEMENTS_UNASKED = 2 ** 25;
const HEIGHT = 100;

export function HistogramView({ subject, count }: { subject: Subject; count: number }): VNode {
  const [isWanted, setWanted] = useState(count <= MOST_ELEMENTS_UNASKED);
  const { data, loading } = useCall('tensor.histogram', isWanted ? subject : undefined);
  if (!isWanted) {
    return (
      <Button
        onClick={() => {
          setWanted(true);
        }}
      >
        Draw the histogram
      </Button>
    );
  }
  if (!data) return <p class="histogram muted">{loading && 'Reading…'}</p>;
  const { counts, edges } = data;
  if (counts.length === 0) return <p class="muted">No finite value to draw.</p>;

  const tallest = Math.max(...counts);
  const span = (from: number, to: number) =>
    `${numberText(edges[from])} to ${numberText(edges[to])}`;
  return (
    <svg
      class="histogram"
      viewBox={`0 0 ${String(counts.length)} ${String(HEIGHT)}`}
      preserveAspectRatio="none"
      role="img"
      aria-label={`Histogram of the finite values from ${span(0, counts.length)}, on a square-root scale`}
    >
      {counts.map((inBin, bin) => {
        // The square root keeps a few outliers visible beside a tall bin of zeros.
        const height = inBin && Math.max(4, HEIGHT * Math.sqrt(inBin / tallest));
        return (
          <rect key={bin} x={bin + 0.08} width={0.84} y={HEIGHT - height} height={height}>
            <title>{`${span(bin, bin + 1)}: ${countText(inBin)}`}</title>
          </rect>
        );
      })}
    </svg>
  );
}
