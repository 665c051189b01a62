import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';

const KEY_STEP_PX = 24;

interface DividerProps {
  label: string;
  /** The side of the divider on which the pane that it sizes lies. */
  pane: 'left' | 'right' | 'below';
  size: number;
  min: number;
  max: number;
  /** `settled` is false in the middle of a drag. */
  onResize: (size: number, settled: boolean) => void;
}

export function Divider({ label, pane, size, min, max, onResize }: DividerProps): VNode {
  const sizeAtZero = useRef<number | undefined>(undefined);
  const sign = pane === 'left' ? 1 : -1;
  const along = (event: PointerEvent) => sign * (pane === 'below' ? event.clientY : event.clientX);
  const resize = (wanted: number, settled: boolean) => {
    onResize(Math.round(Math.max(min, Math.min(max, wanted))), settled);
  };
  const keys = pane === 'below' ? ['ArrowUp', 'ArrowDown'] : ['ArrowLeft', 'ArrowRight'];
  return (
    <div
      class="divider"
      role="separator"
      tabIndex={0}
      aria-label={label}
      aria-orientation={pane === 'below' ? 'horizontal' : 'vertical'}
      aria-valuenow={size}
      aria-valuemin={min}
      aria-valuemax={max}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
        sizeAtZero.current = size - along(event);
      }}
      onPointerMove={(event) => {
        if (sizeAtZero.current !== undefined) resize(sizeAtZero.current + along(event), false);
      }}
      onLostPointerCapture={() => {
        sizeAtZero.current = undefined;
        resize(size, true);
      }}
      onKeyDown={(event) => {
        if (!keys.includes(event.key) || event.altKey) return;
        event.preventDefault();
        resize(size + sign * (event.key === keys[0] ? -KEY_STEP_PX : KEY_STEP_PX), true);
      }}
    />
  );
}
