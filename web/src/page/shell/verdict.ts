import { computed, effect, untracked } from '@preact/signals';

import type { Diagnosis } from '../../api/diagnose';
import type { ScanResult } from '../../api/methods';
import { firstAnswer, type Verdict } from '../extension';
import { analysisFailure, analysisState, diagnosis, scan } from '../state/analysis';
import { crash, engine, openFailure, opening } from '../state/session';
import { navigate, view, type View, viewOf } from '../state/view';

const TONES = { fault: 'fault', healthy: 'ok', inconclusive: 'warning' } as const;

/** The view of the cause or, if that lies outside the dump, of the first non-finite tensor. */
function evidenceView(found: Diagnosis | undefined, all: ScanResult | undefined): View | undefined {
  if (found?.verdict === 'healthy') return undefined;
  const cause = found?.findings[0];
  if (cause?.node) {
    const { element } = cause.evidence;
    const index = element?.node === cause.node ? element.index : undefined;
    return { ...viewOf({ ...cause, node: cause.node }), element: index };
  }
  const first = all?.first_non_finite;
  return first ? { ...viewOf(first), element: first.first_non_finite } : undefined;
}

function showEvidence(): void {
  navigate({ ...evidenceView(diagnosis.value, scan.value), panel: ['values', 'findings'] });
}

function verdictOf(found: Diagnosis): Verdict {
  const hasEvidence = found.verdict !== 'healthy' && found.findings.length > 0;
  const show = hasEvidence ? showEvidence : undefined;
  return { tone: TONES[found.verdict], text: found.summary, show };
}

/** The one sentence at the top of the page. */
export const verdict = computed<Verdict | undefined>(() => {
  const failure = openFailure.value ?? (crash.value && 'The core stopped before it could answer.');
  if (failure) return { tone: 'fault', text: failure };
  if (!opening.value) return undefined;
  if (!engine.value) return { tone: 'note', text: `Opening ${opening.value.name}…`, busy: true };
  const override = firstAnswer((extension) => extension.verdict?.());
  if (override) return override;
  switch (analysisState.value) {
    case 'running':
      return {
        tone: 'note',
        text: scan.value ? 'Looking for a cause…' : 'Scanning the tensors…',
        busy: true,
      };
    case 'cancelled':
      return { tone: 'warning', text: 'The scan was cancelled, so there is no verdict.' };
    case 'failed':
      return { tone: 'fault', text: `There is no verdict: ${analysisFailure.value}` };
    case 'done':
      return diagnosis.value && verdictOf(diagnosis.value);
  }
});

// A user who has not gone anywhere yet is taken to the fault.
effect(() => {
  const found = diagnosis.value;
  untracked(() => {
    const untouched = view.value.node === undefined && view.value.step === undefined;
    const target = found?.verdict === 'fault' && untouched && evidenceView(found, scan.value);
    if (target) navigate(target, { replace: true });
  });
});
