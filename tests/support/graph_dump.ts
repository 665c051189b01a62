// Lays out small dumps around a graph.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { npy } from './npy';

function varint(value: number): Buffer {
  const bytes = [];
  for (; value > 127; value >>>= 7) bytes.push((value & 127) | 128);
  return Buffer.from([...bytes, value]);
}

/** One protobuf field: a number, a text, or a message made of the fields given. */
export function field(number: number, ...content: (number | string | Buffer)[]): Buffer {
  const [first] = content;
  if (typeof first === 'number') return Buffer.concat([varint(number << 3), varint(first)]);
  const body = Buffer.concat(content.map((part) => Buffer.from(part as string)));
  return Buffer.concat([varint((number << 3) | 2), varint(body.length), body]);
}

export const modelAround = (...graph: Buffer[]): Buffer =>
  Buffer.concat([field(1, 1), field(4, ...graph)]);

export function put(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** The file of an operator's or a parameter's first output. */
export function outputFile(name: string): string {
  const type = /^(\w+)-op\d+$/.exec(name)?.[1] ?? 'Parameter';
  return `${type}.${name}.0.0.1700000000000000.output.0.DefaultFormat.npy`;
}

export const MATMUL = 'Default/fc-Dense/MatMul-op0';
export const RELU = 'Default/ReLU-op1';
export const RELU_GRAD = 'Gradients/Default/ReluGrad-op2';
export const UPDATE = 'Default/optimizer-SGD/SGD-op3';

function smallGraph(): Buffer[] {
  const dims = [2, 2].map((extent) => field(1, field(1, extent)));
  const matrix = [field(1, 14), field(2, field(1, 11), field(2, ...dims))];
  const operator = (key: number, name: string, inputs: string[], line: number) =>
    field(
      1,
      ...inputs.map((input) => field(1, field(1, input))),
      field(2, String(key)),
      field(3, /(\w+)-op\d+$/.exec(name)?.[1] ?? ''),
      field(4, dirname(name)),
      field(5, field(1, 'format'), field(2, field(1, 13), field(7, 'NCHW'))),
      field(6, ...matrix),
      field(8, name),
      field(9, `# In file net.py:${line}/ step ${line} /\n`),
    );
  return [
    operator(1, MATMUL, ['x', 'fc.weight'], 10),
    operator(2, RELU, ['1'], 11),
    operator(3, RELU_GRAD, ['2', '2'], 11),
    operator(4, UPDATE, ['fc.weight', '3'], 20),
    field(2, 'kernel_graph_0'),
    ...['x', 'fc.weight'].map((name) => field(3, field(1, name), field(2, ...matrix))),
    field(6, '0'),
  ];
}

/** Two steps of one layer. In the second, the ReLU gives a NaN and two weights have moved. */
export function writeSmallDump(folder: string, withGraph = true): string {
  const rank = join(folder, 'rank_0');
  if (withGraph) {
    put(join(rank, 'graphs/ms_output_trace_code_graph_0.pb'), modelAround(...smallGraph()));
  }
  const steps = [
    { 'MatMul-op0': [1, -2, 3, 4], 'ReLU-op1': [1, 0, 3, 4], 'fc.weight': [1, 1, 1, 1] },
    { 'MatMul-op0': [1, -2, 3, 400], 'ReLU-op1': [1, 0, 3, NaN], 'fc.weight': [1, 1.25, 1, 5] },
  ];
  steps.forEach((tensors, step) => {
    for (const [name, values] of Object.entries(tensors)) {
      put(join(rank, `Net/0/${step}`, outputFile(name)), npy(new Float32Array(values), [2, 2]));
    }
  });
  return folder;
}
