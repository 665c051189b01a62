import type { VNode } from 'preact';

interface SelectProps<T> {
  label: string;
  value: T;
  options: readonly (readonly [value: T, text: string])[];
  onChange: (value: T) => void;
  class?: string;
}

/** A drop-down list whose values keep their type. */
export function Select<T>({
  label,
  value,
  options,
  onChange,
  class: className,
}: SelectProps<T>): VNode {
  return (
    <select
      class={className}
      aria-label={label}
      title={label}
      value={options.findIndex(([candidate]) => candidate === value)}
      onChange={({ currentTarget }) => {
        const chosen = options[currentTarget.selectedIndex];
        if (chosen) onChange(chosen[0]);
      }}
    >
      {options.map(([, text], index) => (
        <option key={index} value={index}>
          {text}
        </option>
      ))}
    </select>
  );
}
