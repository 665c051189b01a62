import type { VNode } from 'preact';

import { navigate, view } from '../../state/view';

/** The option that the address holds under `key`, or else the first. */
export function chosen<T extends string>(key: string, options: Record<T, string>): T {
  const names = Object.keys(options) as [T, ...T[]];
  return names.find((name) => name === view.value.extra?.[key]) ?? names[0];
}

/** A drop-down list whose choice is kept in the address. */
export function Choice(props: {
  name: string;
  label: string;
  options: Record<string, string>;
}): VNode {
  return (
    <select
      aria-label={props.label}
      value={chosen(props.name, props.options)}
      onChange={({ currentTarget }) => {
        navigate({ extra: { [props.name]: currentTarget.value } }, { replace: true });
      }}
    >
      {Object.entries(props.options).map(([name, text]) => (
        <option key={name} value={name}>
          {text}
        </option>
      ))}
    </select>
  );
}
