import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'vitest';

import { hasShared, scratchFolder } from '../support/builds';
import { field, modelAround, outputFile, put } from '../support/graph_dump';
import {
  goldenPath,
  loadGolden,
  runCase,
  TRANSPORTS,
  type Case,
  type Setup,
} from '../support/mindinsight_golden';
import { npy } from '../support/npy';

/** These show a job's own states or its side of the wire. */
const NEED_A_JOB = ['pending', 'mismatch', 'pause', 'wire_commands', 'multi_next_node'];
/** What a dump says of itself and a job does not, and the values that a real check finds. */
const ONLY_OF_DUMPS = [
  'metadata.device_name',
  'metadata.graph_name',
  'metadata.total_step_num',
  'devices',
  '**.actual_value',
];

function writeDump(setup: Setup, tensor: Buffer, nodes: string[]): string {
  const folder = scratchFolder();
  const graph = readFileSync(goldenPath('lenet.pb'));
  for (let rank = 0; rank < (setup.ranks ?? 1); rank++) {
    const inRank = (path: string) => join(folder, `rank_${rank}`, path);
    for (const [path, json] of Object.entries(loadGolden().dump.metadata_files)) {
      put(join(folder, path.replace('<r>', String(rank))), JSON.stringify(json));
    }
    if (setup.backend) {
      put(inRank('.dump_metadata/config.json'), JSON.stringify({ device_target: setup.backend }));
    }
    for (const { file_id, name, root_name } of setup.graphs ?? []) {
      // Of a field that is written twice, the last counts.
      const renames = name && root_name ? [field(2, name), field(6, root_name)] : [];
      put(
        inRank(`graphs/ms_output_trace_code_graph_${file_id}.pb`),
        modelAround(graph, ...renames),
      );
    }
    for (const [id, steps] of Object.entries(setup.execution_history ?? {})) {
      put(inRank(`execution_order/ms_global_execution_order_graph_${id}.csv`), steps.join('\n'));
    }
    for (const [id, steps] of Object.entries(setup.dumped_iterations ?? {})) {
      for (const step of steps.map((number) => inRank(`Lenet/${id}/${number}`))) {
        mkdirSync(step, { recursive: true });
        for (const node of nodes) put(join(step, outputFile(node)), tensor);
      }
    }
  }
  return folder;
}

function dumpCase(setup: Setup): string {
  const values = Int32Array.from({ length: 12 }, (_, index) => index);
  return writeDump(setup, npy(values, [2, 2, 3]), ['TransData-op99', 'args0']);
}

/** The recorded job reports hits on just two nodes, whatever is watched. */
function dumpLikeJob(setup: Setup, { id }: Case): string {
  const graphs = (setup.graph_names ?? []).map((name, index) => ({
    file_id: index,
    name,
    root_name: String(index),
  }));
  return writeDump(
    { ...setup, graphs, dumped_iterations: { 0: [0, 1, 2, 3] } },
    npy(new Float32Array([1, 2, 3, 4, 5, 6]), [2, 3]),
    id === 'hits'
      ? ['TransData-op99', 'ApplyMomentum-op25']
      : ['TransData-op99', 'args0', 'Cast-op190'],
  );
}

describe.skipIf(!hasShared).each(TRANSPORTS)(
  'replies recorded from MindInsight: $name',
  ({ open }) => {
    if (!hasShared) {
      it.skip('needs the recordings');
      return;
    }
    const { cases, setups } = loadGolden();
    for (const recorded of cases.filter(({ id }) => !NEED_A_JOB.includes(id))) {
      const setup = setups[recorded.setup] as Setup;
      it(recorded.id, async () => {
        if (setup.kind === 'dump') {
          await runCase(recorded.steps, await open(dumpCase(setup)));
          return;
        }
        const ask = await open(dumpLikeJob(setup, recorded));
        // The job starts inside step 1, which a run to a node enters by itself.
        if (recorded.id !== 'run_to_node')
          await ask('POST', 'control', { mode: 'continue' }, false);
        const otherHits = recorded.id === 'tensor_graph_0' ? ['**.slots.*.watch_points'] : [];
        await runCase(recorded.steps, ask, { ignore: [...ONLY_OF_DUMPS, ...otherHits] });
      });
    }
  },
);
