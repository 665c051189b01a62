import { copyFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { python, scratchFolder } from '../support/builds';
import { startNginx } from '../support/nginx';
import { openPage, PAGE_PATH, verdictOf } from './harness';

test('a second visit to a dump does not scan it again', async () => {
  const root = scratchFolder();
  copyFileSync(PAGE_PATH, join(root, 'index.html'));
  const sizes = ['--mib', '16', '--tensors', '400'];
  const planted = JSON.parse(
    python('../../tools/bench/generators/make_dump.py', join(root, 'dump.zip'), ...sizes),
  );
  const nginx = await startNginx(root, 'types { text/html html; }');
  const bytesSoFar = async () =>
    (await nginx.requests()).reduce(
      (sum, { uri, bytes }) => sum + (uri === '/dump.zip' ? bytes : 0),
      0,
    );

  const page = await openPage(`${nginx.origin}/index.html#dump=${nginx.origin}/dump.zip`);
  const verdict = await verdictOf(page);
  expect(verdict).toContain(planted.node.split('/').pop());
  const firstVisit = await bytesSoFar();
  await page.reload();
  expect(await verdictOf(page)).toBe(verdict);
  expect((await bytesSoFar()) - firstVisit).toBeLessThan(firstVisit / 4);
});
