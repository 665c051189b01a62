"""Writes the formats that Dumplens reads, from their descriptions and with none of its code."""

import io
import json
import struct
import tarfile
import zipfile
from pathlib import Path

import numpy as np

RAW_TYPES = {"float32": 1, "float16": 2, "int8": 3, "uint8": 4, "int32": 7, "int64": 8, "bool": 11}
RAW_FORMATS = {
    "NHWC": 1,
    "ND": 2,
    "NC1HWC0": 3,
    "FRACTAL_Z": 4,
    "NC1HWC0_C04": 12,
    "HWCN": 16,
    "C1HWNCoC0": 25,
    "FRACTAL_NZ": 29,
    "NDC1HWC0": 32,
    "FRACTAL_Z_3D": 33,
}


def npy(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


def npy_with_header(descr, shape, body, header_bytes=118, version=1):
    text = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}"
    length = struct.pack("<H" if version == 1 else "<I", header_bytes)
    header = text.ljust(header_bytes - 1).encode() + b"\n"
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + body


def varint(number):
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(rest) if rest else bytes([low])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def blocks(array, axis, length):
    """Cuts an axis into (block, position). Floats are padded with NaN, which no result may show."""
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % length)
    padded = np.pad(array, widths, constant_values=np.nan if array.dtype.kind == "f" else 1)
    return padded.reshape(array.shape[:axis] + (-1, length) + array.shape[axis + 1 :])


def with_rank(array, rank):
    if array.ndim == rank:
        return array
    return array.reshape((1,) + array.shape + (1,) * (rank - 1 - array.ndim))


def to_device(array, name):
    c0 = 4 if name.endswith("C04") else 32 if array.itemsize == 1 else 16
    if name == "ND":
        return array
    if name == "FRACTAL_NZ":
        if array.ndim == 1 and (array.size == 1 or array.size % c0 == 0):
            return array
        matrix = np.atleast_2d(array)
        cut = blocks(blocks(matrix, matrix.ndim - 1, c0), matrix.ndim - 2, 16)
        return np.moveaxis(cut, -2, -4)
    if name in ("NDC1HWC0", "FRACTAL_Z_3D"):
        cut = blocks(with_rank(array, 5), 1, c0)  # N C1 C0 D H W
        if name == "NDC1HWC0":
            return cut.transpose(0, 3, 1, 4, 5, 2)
        cut = blocks(cut, 0, 16).transpose(4, 2, 5, 6, 0, 1, 3)
        return cut.reshape((-1,) + cut.shape[-3:])
    nchw = with_rank(array, 4)
    if name in ("NHWC", "HWCN"):
        return nchw.transpose(["NCHW".index(axis) for axis in name])
    cut = blocks(nchw, 1, c0)  # N C1 C0 H W
    if name == "FRACTAL_Z":
        cut = blocks(cut, 0, 16).transpose(2, 4, 5, 0, 1, 3)
        return cut.reshape((-1,) + cut.shape[-3:])
    if name == "C1HWNCoC0":
        rows = cut.transpose(1, 3, 4, 0, 2)
        return np.where(np.eye(c0, dtype=bool), rows[..., None], np.ones((), array.dtype))
    return cut.transpose(0, 1, 3, 4, 2)


def raw_file(full_name, inputs, outputs):
    """Each tensor is (host array, format) or (host array, format, device array, groups)."""
    header, body = field(1, b"2.0") + field(6, full_name.encode()), b""
    for number, size_field, tensors in ((4, 5, inputs), (3, 6, outputs)):
        for host, name, *rest in tensors:
            device, groups = rest or (to_device(host, name), 0)
            shapes = [field(1, b"".join(map(varint, a.shape))) for a in (device, host)]
            header += field(
                number,
                field(1, RAW_TYPES[host.dtype.name])
                + field(2, RAW_FORMATS[name])
                + field(3, shapes[0])
                + field(size_field, device.nbytes)
                + field(size_field + 1, shapes[1])
                + field(size_field + 2, groups),
            )
            body += device.tobytes()
    return struct.pack("<Q", len(header)) + header + body


def checkpoint(arrays, piece_bytes=1 << 20):
    out = b""
    for name, array in arrays.items():
        head = b"".join(field(1, extent) for extent in array.shape or (0,))
        head += field(2, array.dtype.name.capitalize().encode())
        for start in range(0, array.nbytes, piece_bytes):
            piece = array.tobytes()[start : start + piece_bytes]
            out += field(1, field(1, name.encode()) + field(2, head + field(3, piece)))
    return out


def mindir(arrays, location=None):
    """A model of float32 weights, and the file at `location` if they are to lie outside it."""
    graph, outside = field(2, b"g"), b"\1".ljust(64, b"\0")
    for name, array in arrays.items():
        data = array.astype("<f4").tobytes()
        weight = b"".join(field(1, extent) for extent in array.shape)
        weight += field(2, 1) + field(7, b"g:" + name.encode())
        if location is None:
            weight += field(9, data)
        else:
            where = field(1, location.encode()) + field(2, len(outside)) + field(3, len(data))
            weight += field(12, where)
            outside += data + bytes(-len(data) % 64)
        graph += field(3, weight)
    return field(1, b"0.1.1") + field(7, graph), outside


def safetensors(tensors):
    """Each tensor is (type name, shape, bytes)."""
    table, body = {"__metadata__": {"format": "pt"}}, b""
    for name, (dtype, shape, data) in tensors.items():
        offsets = [len(body), len(body) + len(data)]
        table[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        body += data
    header = json.dumps(table).encode()
    return struct.pack("<Q", len(header)) + header + body


class Unseekable(io.BytesIO):
    """Makes zipfile put the sizes after each member, as macOS does."""

    def seek(self, *_):
        raise OSError


def zip_file(files, method=zipfile.ZIP_DEFLATED, streamed=False, zip64=False):
    out = Unseekable() if streamed else io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)
            info.compress_type = method
            with archive.open(info, "w", force_zip64=zip64) as member:
                member.write(data)
    return out.getvalue()


def tar_file(files, tar_format=tarfile.PAX_FORMAT):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tar_format) as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def write(path, content):
    """Writes bytes as a file, or a dict of them as a folder."""
    path = Path(path)
    if isinstance(content, dict):
        for name, data in content.items():
            write(path / name, data)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
