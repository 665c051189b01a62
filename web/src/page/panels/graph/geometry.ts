import type { Size } from '../../ui/use_size';

export interface Point {
  x: number;
  y: number;
}

export type Rect = Point & Size;

export function overlaps(a: Rect, b: Rect): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

export function contains(outer: Rect, inner: Rect): boolean {
  return (
    outer.x <= inner.x &&
    outer.y <= inner.y &&
    inner.x + inner.width <= outer.x + outer.width &&
    inner.y + inner.height <= outer.y + outer.height
  );
}

/** The control points of a cubic curve from the foot of one box to the head of another. */
export function curveBetween(from: Rect, to: Rect): Point[] {
  const start = { x: from.x + from.width / 2, y: from.y + from.height };
  const end = { x: to.x + to.width / 2, y: to.y };
  const pull = Math.min(160, Math.max(24, Math.abs(end.y - start.y) / 2));
  return [start, { x: start.x, y: start.y + pull }, { x: end.x, y: end.y - pull }, end];
}

/** SVG path data for a chain of cubic curves. */
export function pathData(points: Point[]): string {
  return points
    .map(({ x, y }, index) => `${['M', 'C'][index] ?? ' '}${x.toFixed(1)},${y.toFixed(1)}`)
    .join('');
}

export function boundsOf(points: Point[]): Rect {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x + 1, height: Math.max(...ys) - y + 1 };
}
