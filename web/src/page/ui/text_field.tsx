import type { VNode } from 'preact';

interface TextFieldProps {
  /** Its name, and its placeholder. */
  label: string;
  value: string;
  onInput: (text: string) => void;
  id?: string;
  onKeyDown?: (event: KeyboardEvent) => void;
}

/** A box to search or filter with, as wide as there is room. */
export function TextField({ label, onInput, ...input }: TextFieldProps): VNode {
  return (
    <input
      {...input}
      class="grow"
      type="search"
      size={6}
      aria-label={label}
      placeholder={label}
      autocomplete="off"
      spellcheck={false}
      onInput={({ currentTarget }) => {
        onInput(currentTarget.value);
      }}
    />
  );
}
