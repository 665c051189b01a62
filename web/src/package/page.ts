// The whole page, which a report is made from. It is a chunk of its own, loaded when needed.
// The Node build swaps in page_node.ts.

import html from 'virtual:page';

export function loadPage(): Promise<Uint8Array> {
  return Promise.resolve(new TextEncoder().encode(html));
}
