"""The messages of MindSpore's debugger service, built at run time."""
import argparse
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message = Any

# Fields are "number name type". A trailing * repeats; a trailing | puts the field in the oneof.
PROTO2 = {
    "Tensor": "1 node_name string, 2 slot string, 3 content bytes, 4 dims int64*,"
    "5 data_type int32, 6 finished bool, 7 iter string, 8 truncate bool",
    "Model": "4 graph bytes",
    "Graph": "1 nodes Node*, 2 name string, 3 parameters Variable*, 5 constants Constant*",
    "Node": "1 inputs Edge*, 2 name string, 3 op_type string, 8 full_name string",
    "Edge": "1 name string",
    "Constant": "3 full_name string",
    "Variable": "1 name string, 2 type Type",
    "Type": "2 tensor TensorType",
    "TensorType": "2 shape Shape",
    "Shape": "1 dims Dim*",
    "Dim": "1 size int64",
}
PROTO3 = {
    "Metadata": "1 device_name string, 2 cur_step int32, 3 backend string, 4 cur_node string,"
    "5 training_done bool, 6 graph_num int32, 7 ms_version string",
    "Chunk": "1 buffer bytes, 2 finished bool",
    "Heartbeat": "1 message string, 2 period int32",
    "Reply": "1 status int32, 2 exit bool|, 3 run Run|, 4 set Set|, 5 view View|,"
    "6 version_matched bool|",
    "Run": "1 level string, 2 steps int32|, 3 node string|",
    "View": "1 tensors Tensor*, 2 level int32",
    "Set": "1 nodes Watched*, 2 condition Condition, 3 delete bool, 4 id int32",
    "Watched": "1 name string, 2 type string, 3 graph string",
    "Condition": "1 kind int32, 2 value float, 4 params Param*",
    "Param": "1 name string, 2 disabled bool, 3 value double, 4 hit bool, 5 actual_value double",
    "Hit": "1 tensor Tensor, 2 condition Condition, 3 id int32, 4 error_code int32",
    "Base": "1 data_type int32, 2 shape int64*, 3 size int64",
    "Summary": "1 base Base, 2 statistics Statistics",
    "Statistics": "1 is_bool bool, 2 max float, 3 min float, 4 avg float, 5 count uint64,"
    "6 negative uint64, 7 positive uint64, 8 nan uint64, 9 neg_inf uint64,"
    "10 pos_inf uint64, 11 zero uint64",
}


def build_messages() -> Any:
    """Turn the two tables into a namespace of protobuf classes."""
    pool, classes, kinds = descriptor_pool.DescriptorPool(), {}, descriptor_pb2.FieldDescriptorProto
    for syntax, table, imports in (("proto2", PROTO2, []), ("proto3", PROTO3, ["proto2"])):
        file = descriptor_pb2.FileDescriptorProto(name=syntax, syntax=syntax, dependency=imports)
        for name, fields in table.items():
            described = file.message_type.add(
                name=name, oneof_decl=[{"name": "choice"}] * ("|" in fields)
            )
            for number, field_name, spec in map(str.split, fields.split(",")):
                kind = spec.rstrip("*|")
                described.field.add(
                    name=field_name,
                    number=int(number),
                    oneof_index=0 if "|" in spec else None,
                    label=kinds.LABEL_REPEATED if "*" in spec else kinds.LABEL_OPTIONAL,
                    type=getattr(kinds, f"TYPE_{kind.upper()}")
                    if kind.islower()
                    else kinds.TYPE_MESSAGE,
                    type_name=None if kind.islower() else f".{kind}",
                )
        pool.Add(file)
        make = (
            getattr(message_factory, "GetMessageClass", None)
            or message_factory.MessageFactory(pool).GetPrototype
        )
        classes.update({name: make(pool.FindMessageTypeByName(name)) for name in table})
    return argparse.Namespace(**classes)


pb = build_messages()
