import type { VNode } from 'preact';

import type { Check, Diagnosis, Threshold } from '../../../api/diagnose';
import { analysisFailure, analysisState, diagnosis, startAnalysis } from '../../state/analysis';
import { attempt } from '../../state/notice';
import { engine } from '../../state/session';
import { Button, copyText } from '../../ui/button';
import { Badge, Empty, ErrorText } from '../../ui/labels';
import { FindingView } from './finding_view';

const STATUS_TONES = { ran: 'ok', partial: 'warning', skipped: 'note' } as const;

function words(name: string): string {
  return name.replaceAll('_', ' ');
}

function Checks({ checks, open }: { checks: Check[]; open: boolean }) {
  return (
    <details class="finding" open={open}>
      <summary>What was checked</summary>
      <ul class="finding-checks">
        {checks.map(({ name, status, detail }) => (
          <li key={name}>
            <Badge tone={STATUS_TONES[status]}>{status}</Badge> {words(name)}
            <p class="muted">{detail}</p>
          </li>
        ))}
      </ul>
    </details>
  );
}

function Thresholds({ thresholds }: { thresholds: Threshold[] }) {
  const apply = (event: SubmitEvent & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const values = thresholds.map(({ name }) => [name, Number(form.get(name))] as const);
    startAnalysis({ thresholds: Object.fromEntries(values) });
  };
  return (
    <details class="finding">
      <summary>Thresholds</summary>
      <form key={JSON.stringify(thresholds)} class="finding-checks" onSubmit={apply}>
        {thresholds.map(({ name, value, meaning }) => (
          <div key={name}>
            <label class="row">
              <span class="grow">{words(name)}</span>
              <input
                name={name}
                type="number"
                min="0"
                step="any"
                required
                defaultValue={String(value)}
              />
            </label>
            <p class="muted">{meaning}</p>
          </div>
        ))}
        <div class="row">
          <Button submit>Diagnose again</Button>
          <Button
            disabled={thresholds.every((threshold) => threshold.value === threshold.default)}
            onClick={() => {
              startAnalysis();
            }}
          >
            Restore defaults
          </Button>
        </div>
      </form>
    </details>
  );
}

async function copyAsMarkdown(found: Diagnosis): Promise<void> {
  const reply = await engine.value?.call('markdown', { diagnosis: found });
  if (reply) await copyText(reply.text);
}

export function FindingsPanel(): VNode {
  const found = diagnosis.value;
  const failure = analysisState.value === 'failed' && analysisFailure.value;
  if (!found && analysisState.value === 'running') return <Empty>Looking for a cause…</Empty>;
  if (!found) {
    return (
      <Empty>
        <ErrorText>{failure}</ErrorText>
        <Button
          onClick={() => {
            startAnalysis();
          }}
        >
          Look for a cause
        </Button>
      </Empty>
    );
  }
  return (
    <div class="scroll">
      <ErrorText>{failure}</ErrorText>
      {found.findings.map((finding, k) => (
        <FindingView
          key={finding.summary}
          finding={finding}
          open={k === 0 && finding.severity !== 'note'}
        />
      ))}
      <Checks checks={found.checks} open={found.verdict !== 'fault'} />
      <Thresholds thresholds={found.thresholds} />
      <div class="finding">
        <Button
          icon="copy"
          onClick={() => {
            attempt(copyAsMarkdown(found));
          }}
        >
          Copy as Markdown
        </Button>
      </div>
    </div>
  );
}
