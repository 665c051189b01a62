"""Writes a traced step as a MindSpore debugger graph (ms_output_trace_code_graph_0.pb)."""
import struct

BOOL, INT64, FLOAT32, TENSOR = 1, 5, 11, 14


def varint(number):
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes(out) + bytes([number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    body = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(body)) + body


def literal(value):
    if isinstance(value, bool):
        return field(1, BOOL) + field(2, int(value))
    if isinstance(value, int):
        return field(1, INT64) + field(3, value)
    return field(1, FLOAT32) + varint(5 << 3 | 5) + struct.pack("<f", value)


def tensor_type(shape):
    dims = b"".join(field(1, field(1, extent)) for extent in shape)
    return field(1, TENSOR) + field(2, field(1, FLOAT32) + field(2, dims))


def node(entry):
    body = b"".join(field(1, field(1, operand.key)) for operand in entry.operands)
    body += field(2, entry.key) + field(3, entry.type) + field(4, entry.scope)
    for name, value in entry.attributes.items():
        body += field(5, field(1, name) + field(2, literal(value)))
    body += field(6, tensor_type(entry.data.shape)) + field(8, entry.name)
    return field(1, body + field(9, entry.stack))


def model(entries):
    parts = [field(2, "kernel_graph_0"), field(6, "0")]
    for entry in entries:
        if entry.type == "Parameter":
            parts.append(field(3, field(1, entry.name) + field(2, tensor_type(entry.data.shape))))
        elif entry.type == "Const":
            parts.append(field(5, field(1, entry.key) + field(3, f"Default--{entry.name}")))
        else:
            parts.append(node(entry))
    return field(1, 1) + field(4, b"".join(parts))
