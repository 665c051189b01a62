import { describe, expect, it } from 'vitest';

import { fixturePath } from '../support/builds';
import { accessibilityViolations, addressOf, eventually, openDump, showPanel } from './harness';

const RUN02 = fixturePath('runs/run02.zip');

describe('findings and trends', () => {
  it('goes from the verdict to the source line and the element in one click', async () => {
    const page = await openDump(RUN02);
    const findings = page.locator('#panel-findings');
    const line = findings.getByText('miss = (1.0 - target) * log(1.0 - p)');
    const box = await line.boundingBox();
    expect(box.y + box.height).toBeLessThan(720);

    await findings.getByRole('button', { name: 'Sigmoid-op434 [6, 0]' }).click();
    await eventually(() => addressOf(page)).toMatchObject({ step: '1034', element: '6,0' });
    await findings.getByRole('button', { name: 'Log-op116 [6, 0]' }).click();
    await eventually(() => addressOf(page).node).toMatch(/Log-op116$/);
    await eventually(() => page.locator('#panel-values').innerText()).toContain('-Inf');
    expect(await accessibilityViolations(page)).toEqual([]);

    await findings.getByText('Thresholds').click();
    await findings.getByLabel('near limit').fill('1e-40');
    await findings.getByRole('button', { name: 'Diagnose again' }).click();
    await eventually(() => findings.innerText()).toContain('of the largest float32');
  });

  it('opens a tensor over the steps from the heat map', async () => {
    const page = await openDump(RUN02);
    const trends = await showPanel(page, 'trends');
    await trends.getByRole('button', { name: 'Layers' }).click();
    await trends.getByLabel('Measure').selectOption('update_ratio');
    await trends.getByText('conv1.weight').waitFor();
    expect(await accessibilityViolations(page)).toEqual([]);

    await trends.getByRole('group').focus();
    for (const key of ['ArrowRight', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
    await eventually(() => addressOf(page)).toMatchObject({ node: 'conv1.weight', step: '1031' });
    await trends
      .getByRole('img', { name: 'Update ratio of conv1.weight by step' })
      .locator('canvas')
      .waitFor();
  });
});
