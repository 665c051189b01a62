// Walks through the page in Chromium and prints, as JSON, the longest main-thread task of each
// activity in milliseconds.
//
//   node page_tasks.mjs PAGE graph|tensor FILE
//
// Tasks come from a trace, which has CPU time as well as wall time: on a busy machine the wall time
// mostly measures other processes.

import { pathToFileURL } from 'node:url';

import { launchChromium } from '../../tests/browser/browsers.mjs';

const [pagePath, kind, file] = process.argv.slice(2);
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
page.setDefaultTimeout(600_000);
await page.goto(pathToFileURL(pagePath).href);
// Playwright compiles its own scripts in the page when they are first used, which is a long task.
await page.locator('.drop-zone').hover();
await page.locator('.drop-zone').evaluate(() => undefined);
// About the least that a user needs to choose a file.
await page.waitForTimeout(2000);

const figures = {};

function longestTask(trace) {
  const events = JSON.parse(trace).traceEvents;
  const threads = events.filter(({ args }) => args?.name === 'CrRendererMain');
  const tasks = events.filter(
    ({ name, pid, tid }) =>
      name === 'RunTask' && threads.some((t) => t.pid === pid && t.tid === tid),
  );
  if (tasks.length === 0) throw new Error('the trace holds no task of the main thread');
  const longest = (key) => tasks.reduce((most, task) => Math.max(most, task[key] ?? 0), 0) / 1000;
  return { wall_ms: longest('dur'), cpu_ms: longest('tdur') };
}

async function measure(activity, act) {
  await browser.startTracing(page, { categories: ['disabled-by-default-devtools.timeline'] });
  await act();
  await nextFrame();
  figures[activity] = longestTask(await browser.stopTracing());
}

function nextFrame() {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

// Selectors are plain CSS: a search by role or text would itself be a long task in the page.
const waitFor = (selector) => page.locator(selector).first().waitFor();
const pick = () => page.locator('input[type=file]').first().setInputFiles(file);

async function graphSettles() {
  await nextFrame();
  await waitFor('.graph[aria-busy=false] .graph-box');
}

async function wheel(selector, pixels, turns) {
  await page.locator(selector).first().hover();
  for (let turn = 0; turn < turns; turn++) {
    await page.mouse.wheel(0, pixels);
    await nextFrame();
  }
}

async function search(text) {
  await page.locator('#node-search').pressSequentially(text, { delay: 50 });
  await waitFor('.match-bar');
}

async function walkGraph() {
  await measure('opening', async () => {
    await pick();
    await waitFor('#verdict[aria-busy=false]');
    await graphSettles();
  });
  await measure('opening scopes', async () => {
    const closed = page.locator('.tree [aria-expanded=false]');
    for (let opened = 0; opened < 7; opened++) {
      await closed.first().click();
      await graphSettles();
    }
  });
  await measure('scrolling', async () => {
    await wheel('.tree', 400, 15);
    await wheel('.graph-surface', 120, 15);
    await page.keyboard.press('f');
    await wheel('.graph-surface', -120, 15);
  });
  await measure('searching', async () => {
    await search('adam-op');
    await page.keyboard.press('Enter');
    await waitFor('.graph-highlight .selected');
    await graphSettles();
    await wheel('#panel-nodes .virtual-list', 2000, 10);
  });
}

async function walkTensor() {
  await measure('opening', async () => {
    await pick();
    await waitFor('.tree [role=treeitem]');
    const start = performance.now();
    await page.locator('.tree [role=treeitem]:not([aria-expanded])').first().click();
    await waitFor('.node-title');
    figures.click_during_scan = {
      wall_ms: performance.now() - start,
      still_scanning: (await page.locator('#verdict[aria-busy=true]').count()) === 1,
    };
    await waitFor('#verdict[aria-busy=false]');
    await waitFor('#panel-values [role=gridcell]');
  });
  await measure('searching', () => search('op'));
  await measure('scrolling', () => wheel('#panel-values [role=grid]', 50_000, 30));
}

try {
  await (kind === 'graph' ? walkGraph() : walkTensor());
  console.log(JSON.stringify(figures));
} finally {
  await browser.close();
}
