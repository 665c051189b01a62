import type { VNode } from 'preact';

import type { Marks } from '../../api/graph';
import type { Tone } from '../extension';
import { Badge } from './labels';

export interface MarkLabel {
  tone: Tone | 'hit';
  label: string;
}

/** What is wrong in a node or inside a scope, the worst first. */
export function markLabels(marks: Marks | undefined): MarkLabel[] {
  const labels: MarkLabel[] = [];
  if (marks?.nan) labels.push({ tone: 'fault', label: 'NaN' });
  if (marks?.inf) labels.push({ tone: 'warning', label: 'Inf' });
  if (marks?.hits) labels.push({ tone: 'hit', label: 'hit' });
  return labels;
}

export function MarkBadges({ marks }: { marks: Marks | undefined }): VNode {
  return (
    <>
      {markLabels(marks).map(({ tone, label }) => (
        <Badge key={label} tone={tone}>
          {label}
        </Badge>
      ))}
    </>
  );
}
