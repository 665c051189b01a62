import type { VNode } from 'preact';

import type { TrendPoint } from '../../../api/diagnose';
import { selectedTensor } from '../../state/selection';
import { useCall } from '../../state/use_call';
import { navigate } from '../../state/view';
import { Empty, NodeName } from '../../ui/labels';
import { countText } from '../../ui/text';
import { Choice, chosen } from './choice';
import { StepChart } from './step_chart';

const FIGURES = {
  magnitude: 'Magnitude and norm',
  range: 'Range',
  non_finite: 'Non-finite elements',
  update_ratio: 'Update ratio',
};

type Figure = Exclude<keyof TrendPoint, 'finite'>;
const LINES: Record<keyof typeof FIGURES, [string, Figure][]> = {
  magnitude: [
    ['Largest magnitude', 'max_magnitude'],
    ['L2 norm', 'l2'],
  ],
  range: [
    ['Max', 'max'],
    ['Mean', 'mean'],
    ['Min', 'min'],
  ],
  non_finite: [['NaN and infinities', 'non_finite']],
  update_ratio: [['|change| / |weight|', 'update_ratio']],
};

export function TensorTrendControls(): VNode {
  const tensor = selectedTensor.value;
  return (
    <>
      <Choice name="figure" label="Figure" options={FIGURES} />
      {tensor && <NodeName name={tensor.node} />}
    </>
  );
}

/** The selected tensor over the steps. A click on the chart goes to that step. */
export function TensorTrend(): VNode {
  const tensor = selectedTensor.value;
  // A node can be missing from the step on screen, as an optimizer is from a skipped one.
  const near = useCall('trend.tensor', tensor);
  const any = useCall('trend.tensor', tensor && near.error ? { ...tensor, step: null } : undefined);
  const trend = near.data ?? any.data;
  if (!tensor) return <Empty>Select a node to see it over the steps.</Empty>;
  if (!trend) return <Empty>{any.error ?? 'Loading…'}</Empty>;

  const figure = chosen('figure', FIGURES);
  const { points } = trend;
  const lines = LINES[figure].map(([label, key]) => ({
    label,
    values: points.map((point) => point[key]),
  }));
  if (lines.every((line) => line.values.every((value) => value === null))) {
    return (
      <Empty>
        {figure === 'update_ratio'
          ? 'Update ratios need the values of a weight in consecutive steps.'
          : 'The dump has no finite figure of this kind for this tensor.'}
      </Empty>
    );
  }
  return (
    <>
      <StepChart
        title={`${FIGURES[figure]} of ${trend.node} by step`}
        steps={points.map((point) => point.step)}
        lines={lines}
        limit={figure === 'magnitude' ? trend.limit : null}
        badSteps={points.filter((point) => point.finite === false).map((point) => point.step)}
        currentStep={tensor.step}
        logarithmic={figure === 'magnitude' || figure === 'update_ratio'}
        legend
        onStep={(step) => {
          navigate({ step });
        }}
      />
      {trend.total > points.length && (
        <p class="trend-note muted">
          {countText(points.length)} of {countText(trend.total)} steps, around the one on screen
        </p>
      )}
    </>
  );
}
