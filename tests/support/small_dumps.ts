import { python, scratchFolder } from './builds';
import { field } from './graph_dump';

export type DumpFile = { path: string } & (
  | { values: (number | string)[]; dtype?: string; shape?: number[] }
  | { text: string }
  | { hex: string }
);

/** Gives a new folder that holds these files; NumPy writes the tensors. */
export function writeDump(files: DumpFile[]): string {
  const folder = scratchFolder();
  python('write_files.py', folder, JSON.stringify(files));
  return folder;
}

/** Text that would be markup, were it not escaped. */
export const AWKWARD = `</script><!-- "it's" \`\`\`x\` <img src=x onerror=alert(1)> & 损失`;
export const AWKWARD_NODE = `Default/${AWKWARD}/Log-op2`;

/** A logarithm of zero in step 1, whose name and source line hold AWKWARD. */
export function writeAwkwardDump(): string {
  const log = [
    field(1, field(1, 'x')),
    field(2, '1'),
    field(3, 'Log'),
    field(8, AWKWARD_NODE),
    field(9, `In file train.py:7/    y = log(x)  # ${AWKWARD}/`),
  ];
  const graph = field(
    4,
    field(1, ...log),
    field(2, 'kernel_graph_0'),
    field(3, field(1, 'x')),
    field(6, '0'),
  );
  const tensor = (step: number, name: string, values: (number | string)[]) => ({
    path: `rank_0/Net/0/${step}/${name}.0.0.1.output.0.DefaultFormat.npy`,
    values,
  });
  return writeDump([
    { path: 'rank_0/graphs/ms_output_trace_code_graph_0.pb', hex: `0801${graph.toString('hex')}` },
    tensor(0, 'Parameter.x', [1, 2]),
    tensor(0, 'Log.Log-op2', [0, Math.LN2]),
    tensor(1, 'Parameter.x', [1, 0]),
    tensor(1, 'Log.Log-op2', [0, '-inf']),
  ]);
}
