import { useRef, useState } from 'preact/hooks';

import { clamp } from './plane';

/** Browsers cap an element's size. Beyond this, one pixel of the scroll bar stands for many cells. */
const MAX_SCROLL_PX = 4_000_000;

export interface ScrollAxis {
  /** The first cell in view, and how many fit whole. */
  first: number;
  fitting: number;
  /** How far the scroll bar can move. */
  rangePx: number;
  /** Where the scroll bar should be. */
  offsetPx: number;
  moveTo(first: number): void;
  reveal(cell: number): void;
  onScrollBar(offsetPx: number): void;
  onWheel(deltaPx: number): void;
}

/** Scrolling by cell number, so that every cell of a billion can be reached. */
export function useScrollAxis(count: number, cellPx: number, roomPx: number): ScrollAxis {
  const [wanted, setWanted] = useState({ first: 0, offsetPx: undefined as number | undefined });
  const wheelRestPx = useRef(0);
  const fitting = Math.max(1, Math.floor(roomPx / cellPx));
  const last = Math.max(0, count - fitting);
  const first = clamp(wanted.first, 0, last);
  const rangePx = Math.min(last * cellPx, MAX_SCROLL_PX);
  const offsetPx = wanted.offsetPx ?? (last > 0 ? (first / last) * rangePx : 0);

  function moveTo(cell: number): void {
    setWanted({ first: clamp(cell, 0, last), offsetPx: undefined });
  }

  return {
    first,
    fitting,
    rangePx,
    offsetPx,
    moveTo,
    reveal(cell) {
      const distance = cell < first ? cell - first : Math.max(0, cell - (first + fitting - 1));
      if (Math.abs(distance) > 1) moveTo(cell - Math.floor(fitting / 2));
      else if (distance !== 0) moveTo(first + distance);
    },
    onScrollBar(now) {
      if (Math.abs(now - offsetPx) < 1 || rangePx === 0) return;
      setWanted({ first: Math.round((now / rangePx) * last), offsetPx: now });
    },
    onWheel(deltaPx) {
      const cells = Math.trunc((wheelRestPx.current + deltaPx) / cellPx);
      wheelRestPx.current += deltaPx - cells * cellPx;
      if (cells === 0) return;
      setWanted((before) => ({
        first: clamp(Math.min(before.first, last) + cells, 0, last),
        offsetPx: undefined,
      }));
    },
  };
}
