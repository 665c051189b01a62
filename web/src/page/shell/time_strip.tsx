import { firstAnswer } from '../extension';
import { rank, step } from '../state/selection';

export function TimeStrip() {
  const Controls = firstAnswer((extension) => extension.runControls?.());
  return (
    <nav class="toolbar" aria-label="Rank and step">
      Rank {rank.value}, step {step.value}
      {Controls && <Controls />}
    </nav>
  );
}
