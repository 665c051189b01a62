import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';

import {
  accessibilityViolations,
  openDump,
  openPage,
  PAGE_URL,
  showPanel,
  verdictOf,
} from './harness';
import { graphBox, HOSTILE, madePath, treeItem } from './page_dumps';

/** Between them, these bring every panel of a dump to the front. */
const ARRANGEMENTS = [
  ['nodes', 'watchpoints', 'graph', 'values', 'findings'],
  ['source', 'hits', 'tensors', 'node'],
  ['trends'],
];

async function arrange(page: Page, panels: string[]): Promise<void> {
  for (const id of panels) await showPanel(page, id);
  await page.locator('.panel [aria-busy=true]').first().waitFor({ state: 'detached' });
}

test.each(['light', 'dark'] as const)(
  'axe finds nothing serious in the %s theme',
  async (colorScheme) => {
    const page = await openPage(PAGE_URL, { colorScheme });
    const found = await accessibilityViolations(page);
    await page.getByRole('button', { name: 'Open the example' }).click();
    await verdictOf(page);
    await page.getByRole('button', { name: 'Recommended' }).click();
    await page.locator('.watch-tally').getByRole('button', { name: /node/ }).first().click();
    await page.getByRole('button', { name: 'Filters' }).click();
    await page.keyboard.press('w');
    for (const panels of ARRANGEMENTS) {
      await arrange(page, panels);
      found.push(...(await accessibilityViolations(page)));
    }
    await page.keyboard.press('?');
    await page.getByRole('dialog', { name: 'Keyboard' }).waitFor();
    found.push(...(await accessibilityViolations(page)));
    expect(found).toEqual([]);
  },
);

test('markup in a name, a source line or a path appears as text everywhere', async () => {
  const page = await openDump(madePath('hostile.zip'));
  const shownIn = (selector: string) =>
    page.locator(selector).getByText(HOSTILE).locator('visible=true').first().waitFor();
  expect(await verdictOf(page)).toContain(HOSTILE);
  await graphBox(page, HOSTILE).locator('text', { hasText: HOSTILE }).first().waitFor();
  await treeItem(page, HOSTILE).first().waitFor();
  await page.getByRole('button', { name: 'Recommended' }).click();
  for (const id of ['findings', 'values', 'source', 'hits', 'tensors', 'node', 'trends']) {
    await showPanel(page, id);
    await shownIn(`#panel-${id}`);
    expect(await page.locator('img').count()).toBe(0);
  }
  await (await showPanel(page, 'nodes')).getByRole('searchbox').fill('<img');
  await shownIn('[aria-label="Matching nodes"]');
  await page.getByRole('button', { name: /\d+ warning/ }).click();
  await shownIn('dialog');
  expect(await page.locator('img').count()).toBe(0);
  expect(page.requestedUrls).toEqual([PAGE_URL]);
});
