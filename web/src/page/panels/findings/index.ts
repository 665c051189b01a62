import type { Extension, Mark } from '../../extension';
import { diagnosis } from '../../state/analysis';
import { rank, step } from '../../state/selection';
import { FindingsPanel } from './findings_panel';

const LABELS = { fault: 'cause', warning: 'warning', note: 'harmless' };

function marks(): Mark[] {
  return (diagnosis.value?.findings ?? []).flatMap(({ node, severity, ...place }) => {
    const isOnScreen = place.rank === rank.value && (place.step ?? step.value) === step.value;
    return node !== null && isOnScreen ? { node, tone: severity, label: LABELS[severity] } : [];
  });
}

export default {
  panels: [
    {
      id: 'findings',
      title: 'Findings',
      region: 'right',
      order: 10,
      component: FindingsPanel,
      badge: () => diagnosis.value?.findings.filter(({ severity }) => severity !== 'note').length,
    },
  ],
  marks,
} satisfies Extension;
