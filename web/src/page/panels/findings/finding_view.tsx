import './findings.css';

import type { ComponentChildren, VNode } from 'preact';

import type {
  Confidence,
  ElementStep,
  ElementValue,
  Evidence,
  EvidenceTrend,
  Finding,
  FindingPlace,
  PlaceNote,
} from '../../../api/diagnose';
import { CopyButton } from '../../ui/button';
import { Badge, NodeLink, NumberText, Sentence } from '../../ui/labels';
import { SourceStack } from '../../ui/source_stack';
import { numberText, shortName, slotText } from '../../ui/text';
import { StepChart } from '../trends/step_chart';

const CONFIDENCE: Record<Confidence, string> = {
  recomputed: 'Recomputed from its inputs',
  observed: 'Seen in the values',
  inferred: 'Inferred; the dump does not show it all',
  guess: 'A guess from the operator and its output',
};

function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="finding-part">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

function PlaceLink(props: {
  place: FindingPlace;
  element?: number[];
  children?: ComponentChildren;
}) {
  const { place, element, children } = props;
  if (place.node === null) return <span class="muted">outside the dump</span>;
  return (
    <NodeLink to={{ ...place, node: place.node }} view={{ element, panel: ['values'] }}>
      {children}
    </NodeLink>
  );
}

function indexText({ index }: ElementValue): string {
  return index.length > 0 ? `[${index.join(', ')}]` : '';
}

function Arithmetic({ step, withInputs }: { step: ElementStep; withInputs?: boolean }) {
  return (
    <li>
      <PlaceLink place={step} element={step.index}>
        {shortName(step.node ?? '')} {indexText(step)}
      </PlaceLink>
      <code>{step.expression}</code>
      {withInputs &&
        step.inputs.map((input, k) => (
          <span key={k} class="muted">
            <PlaceLink place={input} element={input.index}>
              {input.node === step.node ? slotText(input) : shortName(input.node ?? '')}{' '}
              {indexText(input)}
            </PlaceLink>{' '}
            = <NumberText value={input.value} /> ({input.dtype})
          </span>
        ))}
    </li>
  );
}

function Elements({ evidence }: { evidence: Evidence }) {
  const { element, upstream, recomputation, pattern, sample } = evidence;
  if (!element) return pattern && <Part title="Pattern">{pattern.text}</Part>;
  return (
    <Part title={sample === null ? 'Element' : `Element, in sample ${String(sample)}`}>
      <ol class="finding-steps">
        <Arithmetic step={element} withInputs />
        {upstream.map((step, k) => (
          <Arithmetic key={k} step={step} />
        ))}
      </ol>
      {recomputation && (
        <p class="row">
          <span class="grow">
            In float64: {recomputation.expression} = {numberText(recomputation.value, 6)}
            {typeof recomputation.value === 'number' &&
              `; the limit is ${numberText(recomputation.limit)}`}
          </span>
          {recomputation.numpy && (
            <CopyButton text={recomputation.numpy} title="Copy NumPy lines that reproduce it" />
          )}
        </p>
      )}
      {pattern && <p>{pattern.text}</p>}
    </Part>
  );
}

function Trend({ trend, step }: { trend: EvidenceTrend; step: number | null }) {
  const { label, points } = trend;
  return (
    <Part title={`${label} by step`}>
      <div class="finding-chart">
        <StepChart
          title={`${label} by step`}
          steps={points.map((point) => point.step)}
          lines={[{ label, values: points.map((point) => point.value) }]}
          limit={trend.limit}
          badSteps={points.filter((point) => point.non_finite).map((point) => point.step)}
          currentStep={step}
          logarithmic={trend.limit !== 0 && points.every((point) => Number(point.value ?? 1) > 0)}
        />
      </div>
    </Part>
  );
}

function Notes({ title, notes, from }: { title: string; notes: PlaceNote[]; from: FindingPlace }) {
  if (notes.length === 0) return null;
  return (
    <Part title={title}>
      <ol class="finding-steps">
        {notes.map((note, k) => (
          <li key={k}>
            <span>
              <PlaceLink place={note} />
              {note.step !== null && note.step !== from.step && ` step ${String(note.step)}`}
              {note.rank !== null && note.rank !== from.rank && ` rank ${String(note.rank)}`}{' '}
              <span class="muted">{note.text}</span>
            </span>
          </li>
        ))}
      </ol>
    </Part>
  );
}

function Figures({ evidence }: { evidence: Evidence }) {
  return (
    <Part title="Facts">
      <dl class="facts">
        {evidence.figures.map(({ name, value }) => [
          <dt key={name}>{name}</dt>,
          <dd key={`${name} value`}>
            <NumberText value={value} />
          </dd>,
        ])}
        {evidence.last_safe_step !== null && (
          <>
            <dt>last safe weights</dt>
            <dd>step {evidence.last_safe_step}</dd>
          </>
        )}
        {evidence.consequences.length > 0 && (
          <>
            <dt>folded in</dt>
            <dd>{evidence.consequences.join('; ')}</dd>
          </>
        )}
        <dt>how sure</dt>
        <dd>{CONFIDENCE[evidence.confidence]}</dd>
      </dl>
    </Part>
  );
}

/** A finding of a diagnosis or a comparison. Its evidence is folded away unless `open`. */
export function FindingView({ finding, open }: { finding: Finding; open: boolean }): VNode {
  const { evidence } = finding;
  return (
    <details class="finding" open={open}>
      <summary>
        <Badge tone={finding.severity}>{finding.severity}</Badge>{' '}
        <Sentence text={finding.summary} />
      </summary>
      {finding.node !== null && (
        <p class="finding-node">
          <PlaceLink place={finding}>{finding.node}</PlaceLink>
        </p>
      )}
      {evidence.stack.length > 0 && (
        <Part title="Source">
          <SourceStack frames={evidence.stack} />
        </Part>
      )}
      <Elements evidence={evidence} />
      {evidence.suggestion && <Part title="Suggestion">{evidence.suggestion}</Part>}
      {evidence.trends.map((trend) => (
        <Trend key={trend.label} trend={trend} step={finding.step} />
      ))}
      <Notes title="What it led to" notes={evidence.chain} from={finding} />
      <Notes title="Ruled out" notes={evidence.ruled_out} from={finding} />
      <Figures evidence={evidence} />
      {evidence.dump_next && <Part title="What to dump next">{evidence.dump_next}</Part>}
    </details>
  );
}
