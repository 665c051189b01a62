"""wide_graph.py N OUT.pb: a chain of N operators whose names are as long as real ones."""

import sys
from pathlib import Path

from wire import pb

SCOPE = "Default/network-TrainOneStepCell/network-WithLossCell/_backbone-Transformer/encoder-Stack"

graph = pb.Graph(name="kernel_graph_0")
for index in range(int(sys.argv[1])):
    name = f"{SCOPE}/blocks-CellList/{index // 100}-EncoderLayer/Neg-op{index}"
    node = graph.nodes.add(name=str(index + 1), op_type="Neg", full_name=name)
    node.inputs.add(name=str(index))
Path(sys.argv[2]).write_bytes(graph.SerializeToString())
