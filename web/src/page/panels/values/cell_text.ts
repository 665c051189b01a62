export type NumberFormat = 'exact' | `${'fixed' | 'scientific'} ${number}`;

export const NUMBER_FORMATS: readonly (readonly [NumberFormat, string])[] = [
  ['exact', 'Exact'],
  ['fixed 0', '1'],
  ['fixed 2', '1.00'],
  ['fixed 4', '1.0000'],
  ['fixed 6', '1.000000'],
  ['scientific 2', '1.00e0'],
  ['scientific 5', '1.00000e0'],
];

/** NaN and the infinities have a glyph, so that they do not depend on colour. */
export const SPECIALS: Record<string, { glyph: string; text: string; tone: string } | undefined> = {
  NaN: { glyph: '✕', text: 'NaN', tone: 'fault' },
  Infinity: { glyph: '▲', text: '+Inf', tone: 'warning' },
  '-Infinity': { glyph: '▼', text: '-Inf', tone: 'warning' },
};

/** `exact` is the core's text for the value. */
export function cellText(exact: string, format: NumberFormat): string {
  const special = SPECIALS[exact];
  if (special) return `${special.glyph} ${special.text}`;
  const value = Number(exact);
  if (format === 'exact' || Number.isNaN(value)) return exact;
  const [style, digits] = format.split(' ');
  if (style === 'scientific') return value.toExponential(Number(digits));
  // A double would change the last digits of a long integer.
  return /^-?\d{16,}$/.test(exact) ? exact : value.toFixed(Number(digits));
}
