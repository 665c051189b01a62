import { describe, expect, it } from 'vitest';

import { scratchFolder } from '../support/builds';
import { MATMUL, RELU, RELU_GRAD, writeSmallDump } from '../support/graph_dump';
import { askOverHttp, awaitEvent, TRANSPORTS } from '../support/mindinsight_golden';
import { NATIVE_SERVER, startServer } from '../support/servers';

type Args = Record<string, unknown>;

const WEIGHT = 'Default/fc-Dense/fc.weight';
const tooLarge = (value: number) => ({
  id: 'tensor_too_large',
  params: [{ name: 'max_gt', value }],
});

describe.each(TRANSPORTS)("MindInsight's routes: $name", ({ open }) => {
  async function start(step: number, withGraph = true) {
    const ask = await open(writeSmallDump(scratchFolder(), withGraph));
    const get = async (route: string, args: Args = {}) =>
      (await ask('GET', route, args, false)).body;
    const post = async (route: string, args: Args = {}, older = false) =>
      (await ask('POST', route, args, older)).body;
    if (step > 0) await post('control', { mode: 'continue', steps: step });
    return { ask, get, post };
  }

  it('runs until a hit and lists it with its value', async () => {
    const { ask, get, post } = await start(0);
    await post('create-watchpoint', { condition: tooLarge(100) });
    await post('control', { mode: 'continue', steps: -1 });
    await awaitEvent(ask, { receive_watchpoint_hits: true });

    const hit = { watch_condition: { params: [{ actual_value: 400 }] }, error_code: 0 };
    const unchecked = { error_code: 1, error_list: ['nan'] };
    expect(await post('search-watchpoint-hits', { group_condition: { limit: 9 } })).toMatchObject({
      watch_point_hits: [
        { node_name: MATMUL, tensors: [{ slot: '0', watch_points: [hit] }] },
        { node_name: RELU, tensors: [{ watch_points: [unchecked] }] },
      ],
    });
    const focused_node = { graph_name: 'kernel_graph_0', node_name: RELU };
    expect(
      await post('search-watchpoint-hits', { group_condition: { limit: 1, focused_node } }),
    ).toMatchObject({ offset: 1, total: 2 });
    expect(await get('tensor-hits', { tensor_name: `${MATMUL}:0` })).toMatchObject({
      watch_points: [hit],
    });
    expect(await post('retrieve', { mode: 'watchpoint_hit' }, true)).toMatchObject({
      watch_point_hits: [{}, { tensors: [{ summarized_error_code: 1 }] }],
    });
  });

  it('slices a tensor, now and a step before, in strict JSON', async () => {
    const { get, post } = await start(2);
    await post('tensor-history', { name: RELU });
    const query = { name: `${RELU}:0`, detail: 'data', shape: '[-1, :]' };
    expect(await get('tensors', query)).toMatchObject({
      tensor_value: {
        step: 2,
        value: [3, 'NaN'],
        statistics: { overall_max: 3, overall_nan_count: 1 },
      },
    });
    expect(await get('tensors', { ...query, prev: true })).toMatchObject({
      tensor_value: { step: 1, value: [3, 4] },
    });
  });

  it('compares a weight with its previous step', async () => {
    const { get, post } = await start(2);
    await post('tensor-history', { name: MATMUL });
    const query = { name: `${WEIGHT}:0`, shape: '[:, 1]', tolerance: 0.1 };
    expect(await get('tensor-comparisons', query)).toMatchObject({
      tensor_value: {
        diff: [
          [1, 1.25, 0],
          [1, 5, 4],
        ],
        statistics: { overall_max: 4, overall_zero_count: 3 },
      },
    });
  });

  it('watches the nodes that the older routes name', async () => {
    const { post } = await start(0);
    const marks = async (watch_point_id: number) =>
      post('retrieve', { mode: 'watchpoint', params: { watch_point_id } });
    const condition = { condition: 'MAX_GT', param: 100 };
    await post('create_watchpoint', { condition, watch_nodes: ['Default/fc-Dense'] }, true);
    await post('create_watchpoint', { condition, watch_point_id: 1 }, true);
    const update = { watch_point_id: 2, watch_nodes: ['Gradients'], mode: 1, name: 'relu' };
    await post('update_watchpoint', update, true);

    expect(await marks(1)).toMatchObject({ graph: { nodes: [{ watched: 1 }, { watched: 0 }] } });
    expect(await marks(2)).toMatchObject({ graph: { nodes: [{ watched: 1 }, { watched: 2 }] } });
    await post('delete_watchpoint', {}, true);
    expect(await post('retrieve', { mode: 'watchpoint' })).toEqual({ watch_points: [] });
  });

  it('lists and searches source lines, and walks breadth first', async () => {
    const { get } = await start(0);
    const frame = { file_path: 'net.py', line_no: 11, code_line: 'step 11', has_substack: false };
    expect(await get('stacks', { key_word: 'step 11' })).toEqual({
      total: 1,
      offset: 0,
      stack_infos: [{ file_path: 'net.py', items: [frame] }],
    });
    const found = JSON.stringify(await get('search', { stack_info_key_word: 'net.py:11' }));
    expect(found).toContain(RELU_GRAD);
    expect(found).not.toContain(MATMUL);
    expect(await get('retrieve_node_by_bfs', { ascend: true })).toMatchObject({ name: MATMUL });
  });

  it('serves a dump without a graph', async () => {
    const { post } = await start(1, false);
    expect(await post('tensor-history', { name: 'ReLU-op1' })).toMatchObject({
      tensor_history: [{ name: 'ReLU-op1:0', dtype: 'DT_FLOAT32', shape: [2, 2] }],
    });
  });

  it("refuses with MindInsight's codes and changes nothing", async () => {
    const { ask, post } = await start(1);
    await post('tensor-history', { name: RELU });
    const two = {
      id: 'tensor_too_large',
      params: ['max_gt', 'min_gt'].map((name) => ({ name, value: 1 })),
    };
    const initialization = { id: 'weight_initialization', params: [{ name: 'max_gt', value: 1 }] };
    const refusals: ['GET' | 'POST', string, Args, number, string][] = [
      ['GET', 'nothing', {}, 404, '50545001'],
      ['GET', 'retrieve', {}, 405, '50545002'],
      ['GET', 'search', { rank_id: 'x' }, 400, '50540001'],
      ['GET', 'search', { rank_id: 7 }, 500, '50540000'],
      ['GET', 'search', { graph_name: 'other' }, 400, '5054B101'],
      ['GET', 'tensors', { name: `${RELU}:0`, shape: '[a]' }, 400, '50540002'],
      ['GET', 'tensors', { name: `${RELU}:0`, shape: '[2, :]' }, 400, '5054B081'],
      ['GET', 'tensor-comparisons', { name: `${WEIGHT}:0`, tolerance: 2 }, 400, '50540002'],
      ['GET', 'tensor-files/download', { name: `${RELU}:0` }, 400, '5054B284'],
      ['POST', 'retrieve', { mode: 'node', params: [] }, 400, '5054B080'],
      ['POST', 'create-watchpoint', { condition: two }, 400, '5054B081'],
      ['POST', 'create-watchpoint', { condition: initialization }, 400, '5054B083'],
      [
        'POST',
        'create_watchpoint',
        { condition: tooLarge(1), watch_nodes: ['x/y'] },
        400,
        '5054B101',
      ],
      ['POST', 'recheck', {}, 400, '5054B186'],
    ];
    for (const [method, route, args, status, error_code] of refusals) {
      expect(await ask(method, route, args, false), route).toMatchObject({
        status,
        body: { error_code },
      });
    }
    expect(await post('retrieve', { mode: 'watchpoint' })).toEqual({ watch_points: [] });
  });
});

it('downloads a tensor as .npy over HTTP', async () => {
  const url = await startServer([...NATIVE_SERVER, writeSmallDump(scratchFolder())]);
  const ask = askOverHttp(url.href, '1');
  await ask('POST', 'control', { mode: 'continue' }, false);
  await ask('POST', 'tensor-files/load', { name: `${MATMUL}:0` }, false);
  await awaitEvent(ask, { tensor_file: true });

  url.pathname = '/v1/mindinsight/debugger/sessions/1/tensor-files/download';
  url.searchParams.set('name', `${MATMUL}:0`);
  const response = await fetch(url);
  expect(response.headers.get('content-disposition')).toContain('MatMul.MatMul-op0.0.0.');
  const file = await response.arrayBuffer();
  expect([...new Float32Array(file.slice(-16))]).toEqual([1, -2, 3, 4]);
});
