import type { ComponentChildren, VNode } from 'preact';

import type { Pin } from '../../../api/report';
import type { SlicedSubject } from '../../../api/tensor_view';
import { attempt } from '../../state/notice';
import { navigate, view } from '../../state/view';
import { Button } from '../../ui/button';
import { Select } from '../../ui/select';
import { pins } from '../report/choices';
import { saveSlice, saving } from './actions';
import { NUMBER_FORMATS, type NumberFormat } from './cell_text';
import { type Mode, type Shown, tolerance } from './use_subject';

type Look = NumberFormat | 'heat';

const LOOKS: readonly (readonly [Look, string])[] = [['heat', 'Heat map'], ...NUMBER_FORMATS];

/** The heat map, or the grid with some number format. It is `look` in the address. */
export function look(): Look {
  return LOOKS.find(([value]) => value === view.value.extra?.['look'])?.[0] ?? 'exact';
}

export function ModeSelect({ shown }: { shown: Shown }): VNode {
  const options: [Mode, string][] = [
    ['current', 'Current'],
    ['previous', 'Previous'],
    ['change', '− previous'],
  ];
  if (shown.hasReference) options.push(['reference', 'Reference'], ['error', '− reference']);
  return (
    <Select
      label="What to show"
      value={shown.mode}
      options={options}
      onChange={(mode) => {
        navigate({ extra: { values: mode === 'current' ? undefined : mode } });
      }}
    />
  );
}

export function LookSelect(): VNode {
  return (
    <Select
      label="Heat map, or number format"
      value={look()}
      options={LOOKS}
      onChange={(value) => {
        navigate({ extra: { look: value === 'exact' ? undefined : value } });
      }}
    />
  );
}

export function ToleranceSlider(): VNode {
  const percent = Math.round(100 * tolerance());
  return (
    <label class="tolerance" title="Differences up to this share of the largest one count as 0">
      Tolerance
      <input
        type="range"
        class="grow"
        value={percent}
        onChange={({ currentTarget }) => {
          const share = currentTarget.valueAsNumber / 100;
          navigate(
            { extra: { tolerance: share > 0 ? String(share) : undefined } },
            { replace: true },
          );
        }}
      />
      <span class="number">{percent}%</span>
    </label>
  );
}

export function SaveButtons({ subject }: { subject: SlicedSubject }): ComponentChildren {
  if (saving.value) {
    return (
      <Button icon="close" title="Cancel the download" onClick={saving.value.cancel}>
        {Math.floor(100 * saving.value.share)}%
      </Button>
    );
  }
  return (['npy', 'csv'] as const).map((format) => (
    <Button
      key={format}
      variant="quiet"
      icon={format === 'npy' ? 'download' : undefined}
      title={`Download this slice as .${format}`}
      onClick={() => {
        attempt(saveSlice(subject, format));
      }}
    >
      .{format}
    </Button>
  ));
}

export function PinButton({ pin }: { pin: Pin }): VNode {
  const others = pins.value.filter((other) => JSON.stringify(other) !== JSON.stringify(pin));
  const isPinned = others.length < pins.value.length;
  return (
    <Button
      variant="quiet"
      title="Pin this slice, so that a report holds its values"
      pressed={isPinned}
      onClick={() => {
        pins.value = isPinned ? others : [...others, pin];
      }}
    >
      Pin
    </Button>
  );
}
