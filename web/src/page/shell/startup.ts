import { effect, untracked } from '@preact/signals';

import { collect, extensions } from '../extension';
import { attempt } from '../state/notice';
import { closeSession, isAddressOf, opening, openSession } from '../state/session';
import { view, type View } from '../state/view';
import { openingOfAddress } from './sources';

let latest: View | undefined;

async function openWhatIsNamed(address: View): Promise<void> {
  latest = address;
  closeSession();
  for (const opener of [
    ...collect((extension) => extension.openers),
    { match: openingOfAddress },
  ]) {
    const found = await opener.match(address);
    if (latest !== address || opening.peek()) return;
    if (found) return openSession(found);
  }
}

/** Opens what the address names, now and whenever Back, Forward or the user changes it. */
export function followAddress(): void {
  for (const extension of extensions) extension.start?.();
  effect(() => {
    const address = view.value;
    untracked(() => {
      const open = opening.value;
      if (open && (open.pinned === true || isAddressOf(open, address))) return;
      attempt(openWhatIsNamed(address));
    });
  });
}
