import packed from 'virtual:example';

import { fromBase64 } from './base64';

/** A small dump of a run that goes wrong, built into the page. */
export function exampleFile(): Promise<File> {
  return Promise.resolve(new File([fromBase64(packed)], 'example.zip', { lastModified: 0 }));
}
