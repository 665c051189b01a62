import type { VNode } from 'preact';

const PATHS = {
  check: 'M3 8.5l3.2 3.2L13 4.8',
  close: 'M4 4l8 8M12 4l-8 8',
  code: 'M5 4.5L1.5 8 5 11.5M11 4.5L14.5 8 11 11.5M9 3L7 13',
  compare: 'M3 5h10l-2.5-2.5M13 11H3l2.5 2.5',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3',
  down: 'M4 6l4 4 4-4',
  download: 'M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10',
  edit: 'M3 13l.6-3L11 2.6 13.4 5 6 12.4z',
  fault: 'M8 1.5a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM8 4.7v4M8 11.2v.1',
  filter: 'M2 4h12M4.5 8h7M6.5 12h3',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
  fold: 'M5 2l3 3.5L11 2M5 14l3-3.5 3 3.5M3 8h10',
  folder: 'M2 3.5h4L7.5 5H14v7.5H2z',
  help: 'M5.5 5.7a2.5 2.5 0 114 2C8.5 8.4 8 8.8 8 10M8 12.9v.1',
  left: 'M10 4L6 8l4 4',
  minus: 'M3.5 8h9',
  next: 'M4 3.5v9L10 8zM12.5 3.5v9',
  note: 'M8 1.5a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM8 7.5v3.8M8 4.8v.1',
  ok: 'M8 1.5a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM5.2 8.2l2 2 3.6-4',
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  play: 'M5 3v10l7.5-5z',
  plus: 'M3.5 8h9M8 3.5v9',
  right: 'M6 4l4 4-4 4',
  search: 'M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5L14 14',
  stop: 'M4 4h8v8H4z',
  target: 'M8 4a4 4 0 100 8 4 4 0 000-8zM8 1.5v4M8 10.5v4M1.5 8h4M10.5 8h4',
  theme: 'M13.3 9.8A5.7 5.7 0 016.2 2.7a5.7 5.7 0 107.1 7.1z',
  trash: 'M3 4.5h10M6 4.5v-2h4v2M4.3 4.5l.7 9h6l.7-9',
  up: 'M4 10l4-4 4 4',
  upload: 'M8 10.5v-8M4.5 5.5L8 2l3.5 3.5M3 13.5h10',
  warning: 'M8 2l6.5 11.5h-13zM8 6.5v3.2M8 11.6v.1',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
