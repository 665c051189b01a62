import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';

import { BUILDS, hasShared, runCli, scratchFolder, sharedPath } from '../support/builds';
import {
  field,
  MATMUL,
  modelAround,
  put,
  RELU,
  RELU_GRAD,
  UPDATE,
  writeSmallDump,
} from '../support/graph_dump';

interface GraphFacts {
  nodes?: number;
  parameters?: number;
  constants?: number;
  graphs?: GraphFacts[];
}

const tinyGraph = [
  field(1, field(2, '1'), field(3, 'Add'), field(8, 'Default/Add-op0')),
  field(2, 'tiny'),
];

function event(...fields: Buffer[]): Buffer {
  const body = Buffer.concat(fields);
  const head = Buffer.alloc(12);
  head.writeUInt32LE(body.length);
  return Buffer.concat([head, body, Buffer.alloc(4)]);
}

describe.each(BUILDS)('graphs: $name', (build) => {
  const openSmall = (withGraph = true) => build.open(writeSmallDump(scratchFolder(), withGraph));
  const openFile = (name: string, content: Buffer) => {
    const path = join(scratchFolder(), name);
    put(path, content);
    return build.open(path);
  };

  it('opens a scope with its edges and the marks of a step', async () => {
    const dump = await openSmall();
    await dump.call('scan', {});
    const { id } = await dump.call('watchpoints.add', {
      condition: { id: 'tensor_overflow' },
      watch_nodes: [RELU],
    });
    await dump.call('control', { mode: 'continue', steps: -1 });

    expect(await dump.call('graph.scope', { path: 'Default', watchpoint: id })).toMatchObject({
      children: [
        {
          label: 'fc-Dense',
          kind: 'scope',
          leaves: 3,
          marks: { dumped: 2, nan: 0, watched: 'none' },
        },
        { node: RELU, outer_outputs: 2, marks: { nan: 1, hits: 1, watched: 'all' } },
        { label: 'optimizer-SGD', outer_inputs: 1 },
      ],
      edges: [{ from: 0, to: 1, count: 1, shape: [2, 2], dtype: 'float32' }],
    });
    expect(await dump.call('graph.scope', { step: 0 })).toMatchObject({
      children: [{ label: 'Default', marks: { nan: 0 } }, { label: 'Gradients' }],
    });
  });

  it('describes a node by an ending of its name', async () => {
    const dump = await openSmall();
    expect(await dump.call('graph.node', { node: 'ReLU-op1', step: 0 })).toMatchObject({
      path: RELU,
      ancestors: ['Default'],
      categories: ['activation'],
      attributes: [{ name: 'format', value: 'NCHW' }],
      inputs: [{ node: MATMUL, shape: [2, 2], row: { min: -2 } }],
      outputs: [{ slot: 0, row: { max: 4 } }],
      consumer_count: 2,
      stack: [{ file: 'net.py', line: 11, code: 'step 11' }],
    });
    await expect(dump.call('graph.node', { node: 'ReLU' })).rejects.toThrow(RELU);
  });

  it('walks to neighbours', async () => {
    const dump = await openSmall();
    expect(await dump.call('graph.paths', { nodes: ['fc.weight', 'gone'] })).toEqual({
      paths: [['Default', 'Default/fc-Dense', 'Default/fc-Dense/fc.weight'], null],
    });
    expect(await dump.call('graph.relations', { node: 'fc.weight' })).toMatchObject({
      consumers: [
        { node: MATMUL, slot: 1 },
        { node: UPDATE, slot: 0 },
      ],
    });
    expect(await dump.call('graph.history', { node: RELU_GRAD, depth: 2 })).toMatchObject({
      nodes: [{ depth: 0 }, { node: RELU }, { node: MATMUL, depth: 2 }],
    });
    expect(await dump.call('graph.next', { node: MATMUL })).toMatchObject({ next: { node: 'x' } });
  });

  it('searches flat, by source line and as a tree', async () => {
    const dump = await openSmall();
    expect(await dump.call('search', { text: 'RELU', limit: 1 })).toMatchObject({
      total: 2,
      nodes: [{ node: RELU, type: 'ReLU' }],
    });
    expect(await dump.call('search', { text: 'relu', step: 1 })).toMatchObject({ total: 1 });
    expect(await dump.call('graph.sources', { text: ':11' })).toMatchObject({
      lines: [{ file: 'net.py', line: 11, nodes: 2 }],
    });
    const { tree } = await dump.call('search', { file: 'net.py', line: 11, tree: true });
    expect(tree?.map(({ depth, label }) => `${depth} ${label}`)).toEqual([
      '0 Default',
      '1 ReLU-op1',
      '0 Gradients',
      '1 Default',
      '2 ReluGrad-op2',
    ]);
  });

  it('makes a tree from names when there is no graph', async () => {
    const dump = await openSmall(false);
    const { children, has_graph } = await dump.call('graph.scope', {});
    expect(has_graph).toBe(false);
    expect(children.map(({ label }) => label).sort()).toEqual([
      'MatMul-op0',
      'Parameters',
      'ReLU-op1',
    ]);
  });

  it('reads a graph with Windows line ends, and one in an unfinished event log', async () => {
    const translated = modelAround(...tinyGraph)
      .toString('latin1')
      .replaceAll('\n', '\r\n');
    const log = Buffer.concat([
      event(field(3, 'v1')),
      event(field(4, ...tinyGraph)),
      Buffer.from('cut'),
    ]);
    for (const dump of [
      await openFile('graph.pb', Buffer.from(translated, 'latin1')),
      await openFile('events.out.events.summary.1.0.host_MS', log),
    ]) {
      expect((await dump.call('info', {})).graphs).toEqual([{ name: 'tiny', operators: 1 }]);
    }
  });

  it('reads the graph of a MindIR model', async () => {
    const node = field(
      1,
      field(1, 'net:x'),
      field(2, 'net:1'),
      field(4, 'REF::ReLU:1'),
      field(7, RELU),
    );
    const primitive = field(12, field(1, 'ReLU:1'), field(2, 'ReLU'));
    const graph = field(7, node, field(2, 'net'), field(5, field(1, 'net:x')));
    const dump = await openFile('net.mindir', Buffer.concat([field(1, '0.1.1'), graph, primitive]));
    expect(await dump.call('graph.node', { node: RELU })).toMatchObject({
      type: 'ReLU',
      inputs: [{ node: 'x', kind: 'parameter' }],
    });
  });

  it.skipIf(!hasShared)('finds every node of the public graphs', async () => {
    const { files } = JSON.parse(readFileSync(sharedPath('public/facts.json'), 'utf8')) as {
      files: { file: string; facts: GraphFacts }[];
    };
    const graphFiles = files.filter(({ file }) => /^mindspore-(graph|summary)\//.test(file));
    expect(graphFiles).toHaveLength(7);
    for (const { file, facts } of graphFiles) {
      const { nodes = 0, parameters = 0, constants = 0 } = facts.graphs?.[0] ?? facts;
      const dump = await build.open(sharedPath(`public/${file}`));
      const count = async (type: string) => (await dump.call('search', { type, limit: 1 })).total;
      expect((await dump.call('info', {})).graphs, file).toMatchObject([{ operators: nodes }]);
      expect([await count('Parameter'), await count('Const'), await count('')], file).toEqual([
        parameters,
        constants,
        nodes + parameters + constants,
      ]);
    }
  });
});

describe('the search and node commands', () => {
  it('print JSON and tables', () => {
    const dump = writeSmallDump(scratchFolder());
    const found = runCli(['search', dump, 'matmul', '--json']);
    expect(found.json).toMatchObject({ total: 1, nodes: [{ node: MATMUL }], warnings: [] });
    expect(runCli(['search', dump, '--category', 'weight']).stdout).toContain('fc.weight');
    expect(runCli(['node', dump, 'ReLU-op1']).stdout).toContain('step 11');
  });

  it('say what is wrong with a query', () => {
    const { status, stderr } = runCli([
      'search',
      writeSmallDump(scratchFolder()),
      '--category',
      'bias',
    ]);
    expect(status).toBe(2);
    expect(stderr).toMatch(/'bias'.*weight/);
  });
});
