/** The 128 bytes before the values of an npy file, which need not follow. */
export function npyHeader(shape: number[], type = '<f4'): Buffer {
  const fields = `{'descr': '${type}', 'fortran_order': False, 'shape': (${shape.join(', ')},), }`;
  return Buffer.from(`\x93NUMPY\x01\x00\x76\x00${fields.padEnd(117)}\n`, 'latin1');
}

export function npy(values: Float32Array | Int32Array, shape = [values.length]): Buffer {
  const type = values instanceof Float32Array ? '<f4' : '<i4';
  return Buffer.concat([npyHeader(shape, type), Buffer.from(values.buffer)]);
}
