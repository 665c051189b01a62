import { expect, onTestFinished, test } from 'vitest';

import { launchFirefox } from './browsers';
import { PAGE_URL, TIMEOUT_MS } from './harness';

test(
  'in Firefox the example gets its verdict, graph and values',
  { timeout: 4 * TIMEOUT_MS },
  async () => {
    const browser = await launchFirefox();
    onTestFinished(() => browser.close(), TIMEOUT_MS);
    const page = await browser.newPage();
    const errors: unknown[] = [];
    page.on('pageerror', (error) => errors.push(error));
    page.setDefaultTimeout(2 * TIMEOUT_MS);

    await page.goto(`${PAGE_URL}#dump=example`);
    const verdict = await page.waitForSelector('#verdict[aria-busy="false"]');
    expect(await verdict?.evaluate((element) => element.textContent)).toContain('Log-op116');
    await page.waitForSelector('.graph-box[data-label="Log-op116"]');
    await page.waitForSelector('#panel-values [role=gridcell]');
    expect(errors).toEqual([]);
  },
);
