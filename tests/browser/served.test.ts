import { expect, test } from 'vitest';

import { fixturePath } from '../support/builds';
import { NATIVE_SERVER, NPX_SERVER, startServer } from '../support/servers';
import { stepFolder, tensorPath, writeStep, writeTensor } from '../support/step_folder';
import { eventually, openPage, verdictOf } from './harness';

test.each([
  ['dumplens serve', NATIVE_SERVER],
  ['npx dumplens', NPX_SERVER],
])('the page of %s opens its dump by itself', async (_, command) => {
  const address = await startServer([...command, fixturePath('runs/run02.zip')]);
  expect(await verdictOf(await openPage(address.href))).toContain('Log-op116');
});

test('the page follows a served dump that grows', async () => {
  const dump = stepFolder();
  const page = await openPage((await startServer([...NATIVE_SERVER, dump])).href);
  expect(await verdictOf(page)).not.toContain('Add-op2');
  writeStep(dump, 0, 2);
  writeTensor(tensorPath(dump, 0, 2, 2), [1, NaN, 3]);
  await eventually(() => verdictOf(page)).toContain('Add-op2');
});
