import { readBeside } from './platform_node';

export function loadPage(): Promise<Uint8Array> {
  return readBeside('index.html');
}
