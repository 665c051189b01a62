import type { AxisSlice, Plane } from '../../../api/tensor_view';

export interface Cell {
  row: number;
  column: number;
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

/** How far along its axis of the slice a coordinate lies, if the slice has it. */
function offsetOn({ start, step, count }: AxisSlice, coordinate: number): number | undefined {
  const offset = Math.abs((coordinate - start) / step);
  const isOn = Number.isInteger(offset) && offset < count && start + offset * step === coordinate;
  return isOn ? offset : undefined;
}

/** Undefined if the slice leaves that element out. */
export function cellOf(plane: Plane, index: number[] | undefined): Cell | undefined {
  if (index?.length !== plane.axes.length) return undefined;
  const cell = { row: 0, column: 0 };
  for (const [number, axis] of plane.axes.entries()) {
    const offset = offsetOn(axis, index[number] ?? -1);
    if (offset === undefined) return undefined;
    if (number === plane.column_axis) cell.column = offset;
    else cell.row = cell.row * axis.count + offset;
  }
  return cell;
}

export function indexOf(plane: Plane, { row, column }: Cell): number[] {
  const index: number[] = [];
  let rest = row;
  for (const [number, axis] of [...plane.axes.entries()].reverse()) {
    const isColumn = number === plane.column_axis;
    index[number] = axis.start + axis.step * (isColumn ? column : rest % axis.count);
    if (!isColumn) rest = Math.floor(rest / axis.count);
  }
  return index;
}

export function rowLabel(plane: Plane, row: number): string {
  return indexOf(plane, { row, column: 0 })
    .filter((_, number) => plane.axes[number]?.is_range && number !== plane.column_axis)
    .join(',');
}

export function columnLabel(plane: Plane, column: number): string {
  if (plane.column_axis === null) return 'value';
  return String(indexOf(plane, { row: 0, column })[plane.column_axis]);
}

/** The position in C order. */
export function positionOf(index: number[], shape: number[]): number {
  return shape.reduce((position, extent, number) => position * extent + (index[number] ?? 0), 0);
}

export function sliceText(parts: string[]): string {
  return `[${parts.join(',')}]`;
}

/** The last two axes, at the element's place on the others. */
export function defaultSlice(shape: number[], element: number[] | undefined): string | undefined {
  if (shape.length === 0) return undefined;
  const parts = shape.map((extent, number) =>
    number >= shape.length - 2 || extent === 0
      ? ':'
      : String(clamp(element?.[number] ?? 0, 0, extent - 1)),
  );
  return sliceText(parts);
}

function axisText({ start, step, count, is_range: isRange }: AxisSlice, extent: number): string {
  if (!isRange) return String(start);
  if (count === extent && step === 1) return ':';
  const stop = start + step * count;
  const range = `${String(start)}:${stop < 0 ? '' : String(Math.min(stop, extent))}`;
  return step === 1 ? range : `${range}:${String(step)}`;
}

export function axisTexts({ axes, shape }: Plane): string[] {
  return axes.map((axis, number) => axisText(axis, shape[number] ?? 0));
}

/** The plane's slice, changed as little as will bring `index` into it. */
export function sliceThrough(plane: Plane, index: number[]): string {
  const parts = axisTexts(plane).map((text, number) => {
    const axis = plane.axes[number];
    const coordinate = index[number] ?? 0;
    if (!axis?.is_range) return String(coordinate);
    return offsetOn(axis, coordinate) === undefined ? ':' : text;
  });
  return sliceText(parts);
}

/** Where a key moves the cursor, or undefined for another key. */
export function cellAfterKey(
  event: KeyboardEvent,
  { row, column }: Cell,
  plane: Plane,
  pageRows: number,
): Cell | undefined {
  const far = event.ctrlKey || event.metaKey || plane.columns === 1 ? Infinity : 0;
  const moves: Record<string, [number, number]> = {
    ArrowDown: [1, 0],
    ArrowUp: [-1, 0],
    ArrowRight: [0, 1],
    ArrowLeft: [0, -1],
    PageDown: [pageRows, 0],
    PageUp: [-pageRows, 0],
    Home: [-far, -Infinity],
    End: [far, Infinity],
  };
  const move = event.altKey ? undefined : moves[event.key];
  return (
    move && {
      row: clamp(row + move[0], 0, plane.rows - 1),
      column: clamp(column + move[1], 0, plane.columns - 1),
    }
  );
}
