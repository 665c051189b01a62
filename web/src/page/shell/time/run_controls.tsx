import type { VNode } from 'preact';
import { useState } from 'preact/hooks';

import { attempt } from '../../state/notice';
import { step } from '../../state/selection';
import { Button } from '../../ui/button';
import { continueRun, goToStep, jumpToStep, nextStep, previousStep, running } from './stepping';

/** Steps through a dump as through a job. */
export function RunControls(): VNode {
  const [count, setCount] = useState(1);
  const atEnd = nextStep.value === undefined;
  return (
    <div class="run-controls">
      <label class="muted">
        Step
        <input
          key={step.value}
          type="number"
          class="step-box"
          min={0}
          defaultValue={step.value}
          onChange={({ currentTarget }) => {
            const wanted = currentTarget.valueAsNumber;
            currentTarget.value = String(step.value ?? '');
            if (Number.isInteger(wanted)) jumpToStep(wanted);
          }}
        />
      </label>
      <Button
        icon="left"
        title="Previous step ([)"
        disabled={previousStep.value === undefined}
        onClick={() => {
          goToStep(previousStep.value);
        }}
      />
      <Button
        icon="right"
        title="Next step (])"
        disabled={atEnd}
        onClick={() => {
          goToStep(nextStep.value);
        }}
      />
      <Button
        icon="play"
        title="Continue by this many steps, or to a hit"
        disabled={atEnd}
        onClick={() => {
          attempt(continueRun(count));
        }}
      />
      <input
        type="number"
        class="count-box"
        aria-label="Steps to continue by"
        title="Steps to continue by"
        min={1}
        defaultValue={count}
        onInput={({ currentTarget }) => {
          setCount(Math.max(1, Math.floor(currentTarget.valueAsNumber) || 1));
        }}
      />
      {running.value ? (
        <Button variant="quiet" icon="pause" onClick={() => running.value?.abort()}>
          Pause
        </Button>
      ) : (
        <Button
          variant="quiet"
          icon="next"
          title="Continue until a hit (h)"
          disabled={atEnd}
          onClick={() => {
            attempt(continueRun(-1));
          }}
        >
          Next hit
        </Button>
      )}
    </div>
  );
}
