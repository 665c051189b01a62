"""A dumped run, as the stand-in job replays it."""
import io
import re
import zipfile
from pathlib import Path

import numpy as np
from wire import pb

NOT_KERNELS = {"Load", "Reshape", "TupleGetItem", "MakeTuple", "UpdateState", "Depend", "Return"}


def leaf(name: str) -> str:
    return name.rpartition("/")[2]


class Recording:
    """The graph, execution order and tensors of one archive."""

    def __init__(self, path: Path, other_graph: Path | None, big_megabytes: int | None) -> None:
        self.archive = zipfile.ZipFile(path)
        self.files: dict[
            str, dict[tuple[str, str], dict[int, str]]
        ] = {}  # folder, (node, side), slot
        for member in self.archive.namelist():
            if found := re.fullmatch(r"rank_0/[^/]+/0/(\d+|constants)/([^/]+)", member):
                folder = self.files.setdefault(found[1], {})
                tensor = re.fullmatch(
                    r"\w+\.(.+)(?:\.\d+){3}\.(input|output)\.(\d+)\.\w+\.npy", found[2]
                )
                if tensor and not other_graph:
                    folder.setdefault((tensor[1], tensor[2]), {})[int(tensor[3])] = member
        self.iterations = sorted(int(name) for name in self.files if name.isdigit())
        if len(self.iterations) < 2:
            raise ValueError("the archive needs two or more iterations of rank 0, graph 0")
        data = (
            other_graph.read_bytes()
            if other_graph
            else self.archive.read("rank_0/graphs/ms_output_trace_code_graph_0.pb")
        )
        self.graph: bytes = pb.Model.FromString(data).graph if data[:1] == b"\x08" else data
        graph = pb.Graph.FromString(self.graph)
        self.parameters = [p.name for p in graph.parameters]
        self.weights = [name for name in self.parameters if not re.fullmatch(r"inputs\d+", name)]
        self.constants = [c.full_name for c in graph.constants]
        names = {name: name for name in self.parameters} | {
            n.name: n.full_name for n in graph.nodes
        }
        self.inputs = {
            n.full_name: [names.get(edge.name, "") for edge in n.inputs] for n in graph.nodes
        }
        self.kernels = (
            [n.full_name for n in graph.nodes if n.op_type not in NOT_KERNELS]
            if other_graph
            else self.archive.read("rank_0/execution_order/ms_execution_order_graph_0.csv")
            .decode()
            .split()[1:]
        )
        self.big: dict[str, tuple[int, int]] = {}
        if big_megabytes:  # the first parameter, repeated to fill rows of 1,024 elements
            first = graph.parameters[0]
            if not (values := self.read(self.iterations[0], first.name)):
                raise ValueError("--big-tensor needs a run that holds tensors")
            self.big[first.name] = (big_megabytes * 1024 // values[0].itemsize, 1024)
            first.type.tensor.shape.CopyFrom(
                pb.Shape(dims=[pb.Dim(size=n) for n in self.big[first.name]])
            )
            self.graph = graph.SerializeToString()

    def read(self, folder: int | str, node: str, side: str = "output") -> dict[int, np.ndarray]:
        """One node's tensors by slot."""
        members = self.files.get(str(folder), {}).get(
            (leaf(node).removeprefix("Default--"), side), {}
        )
        values = {
            slot: np.load(io.BytesIO(self.archive.read(member))) for slot, member in members.items()
        }
        return {
            slot: np.resize(x, self.big[node]) if node in self.big else x
            for slot, x in values.items()
        }
