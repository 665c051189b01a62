import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';

import { px, useSize } from './use_size';

/** Browsers cap an element's height. A longer list scrolls by more than a pixel per pixel. */
const MAX_SCROLL_PX = 8_000_000;
const SPARE_ROWS = 6;
const ROW_ROLES = { listbox: 'option', tree: 'treeitem', grid: 'row' } as const;

export interface VirtualListProps {
  label: string;
  /** In a grid, `renderRow` gives cells with `role="gridcell"`. */
  role?: keyof typeof ROW_ROLES;
  class?: string;
  count: number;
  rowHeight?: number;
  /** A grid's column headers, one row high. They stay in place. */
  header?: ComponentChildren;
  renderRow: (index: number) => ComponentChildren;
  rowAttributes?: (index: number) => Record<string, string | number | boolean | undefined>;
  isSelected?: (index: number) => boolean;
  /** When this changes, the keyboard's cursor goes to that row and it is scrolled into view. */
  reveal?: number | undefined;
  /** A click or Enter. */
  onActivate: (index: number) => void;
  /** Returns whether it used the key. */
  onKey?: (key: string, index: number, moveTo: (index: number) => void) => boolean;
  onScrollTo?: (firstIndex: number) => void;
}

function rowAfterKey(key: string, cursor: number, pageRows: number): number | undefined {
  const targets: Record<string, number> = {
    ArrowDown: cursor + 1,
    ArrowUp: cursor - 1,
    PageDown: cursor + pageRows,
    PageUp: cursor - pageRows,
    Home: 0,
    End: Infinity,
  };
  return targets[key];
}

/** Rows of one height, of which only the visible ones exist. It is one stop for the Tab key. */
export function VirtualList(props: VirtualListProps): VNode {
  const { count, rowHeight = 24, role = 'listbox', header } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const height = useSize(scroller).height - (header ? rowHeight : 0);
  const [scrollTop, setScrollTop] = useState(0);
  const [cursor, setCursor] = useState(0);

  const fullHeight = count * rowHeight;
  const scrollHeight = Math.min(fullHeight, MAX_SCROLL_PX);
  const speed = fullHeight > scrollHeight ? (fullHeight - height) / (scrollHeight - height) : 1;
  const top = Math.min(scrollTop * speed, Math.max(0, fullHeight - height));
  const first = Math.max(0, Math.floor(top / rowHeight) - SPARE_ROWS);
  const end = Math.min(count, Math.ceil((top + height) / rowHeight) + SPARE_ROWS);

  function moveTo(index: number, margin = 0): void {
    const row = Math.max(0, Math.min(count - 1, index));
    setCursor(row);
    const above = row * rowHeight < top;
    if (!scroller.current || (!above && (row + 1) * rowHeight <= top + height)) return;
    const wanted = above ? row * rowHeight - margin : (row + 1) * rowHeight - height + margin;
    scroller.current.scrollTop = wanted / speed;
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.target !== event.currentTarget || event.altKey || count === 0) return;
    const row = rowAfterKey(event.key, cursor, Math.floor(height / rowHeight));
    if (row !== undefined) moveTo(row);
    else if (event.key === 'Enter') props.onActivate(cursor);
    else if (!props.onKey?.(event.key, cursor, moveTo)) return;
    event.preventDefault();
  }

  useEffect(() => {
    if (props.reveal !== undefined && props.reveal >= 0 && height > 0) {
      moveTo(props.reveal, (height - rowHeight) / 2);
    }
  }, [props.reveal, height > 0, count > 0]);

  useEffect(() => props.onScrollTo?.(first), [first]);

  const rows = Array.from({ length: Math.max(0, end - first) }, (_, offset) => first + offset);
  return (
    <div
      ref={scroller}
      class={`virtual-list ${props.class ?? ''}`}
      style={{ '--row-height': px(rowHeight) }}
      role={role as 'listbox'}
      aria-label={props.label}
      aria-rowcount={role === 'grid' ? count + 1 : undefined}
      aria-activedescendant={rows.includes(cursor) ? `${id}-${String(cursor)}` : undefined}
      tabIndex={0}
      onScroll={(event) => {
        setScrollTop(event.currentTarget.scrollTop);
      }}
      onKeyDown={onKeyDown}
    >
      {header && (
        <div class="list-row list-header" role="row" aria-rowindex={1}>
          {header}
        </div>
      )}
      <div class="list-rows" role="presentation" style={{ height: px(scrollHeight) }}>
        {rows.map((index) => (
          <div
            key={index}
            id={`${id}-${String(index)}`}
            class="list-row"
            style={{ top: px(index * rowHeight - top + top / speed) }}
            role={ROW_ROLES[role] as 'option'}
            aria-rowindex={role === 'grid' ? index + 2 : undefined}
            aria-selected={props.isSelected?.(index) ?? false}
            data-cursor={index === cursor || undefined}
            {...props.rowAttributes?.(index)}
            onClick={() => {
              setCursor(index);
              props.onActivate(index);
            }}
          >
            {props.renderRow(index)}
          </div>
        ))}
      </div>
    </div>
  );
}
