"""The fake job that MindInsight's golden cases were recorded with, as cases.json describes it.

    golden_client.py CASES.json SETUP --port P

Prints each command that it gets as a line in protobuf's JSON form.
"""
import argparse
import json
from pathlib import Path

import numpy as np
from training_client import Job
from views import base_of
from wire import pb

CONDITIONS = {15: "tensor_too_large", 18: "tensor_change_too_large"}
LEVELS = {0: "", 1: "statistics", 2: "base"}


def present(**fields):
    return {name: value for name, value in fields.items() if value}


def as_json(reply):
    if reply.HasField("run"):
        run = reply.run
        return {"run_cmd": present(run_level=run.level, run_steps=run.steps, node_name=run.node)}
    if reply.HasField("view"):
        tensors = [
            dict(node_name=t.node_name, slot=t.slot, iter=t.iter, truncate=t.truncate)
            for t in reply.view.tensors
        ]
        return {"view_cmd": present(tensors=tensors, level=LEVELS[reply.view.level])}
    if not reply.HasField("set"):
        return {"exit": reply.exit}
    command, condition = reply.set, reply.set.condition
    nodes = [dict(node_name=n.name, node_type=n.type, graph_name=n.graph) for n in command.nodes]
    wanted = present(
        condition=CONDITIONS.get(condition.kind, condition.kind),
        value=float(str(np.float32(condition.value))),
        params=[present(name=p.name, disabled=p.disabled, value=p.value) for p in condition.params],
    )
    fields = dict(watch_nodes=nodes, watch_condition=wanted, delete=command.delete, id=command.id)
    return {"set_cmd": present(**fields)}


class GoldenJob(Job):
    def __init__(self, cases, setup, port):
        described = json.loads(cases.read_text())
        self.script, self.setup = described["training_client"], described["setups"][setup]
        self.graph = pb.Graph.FromString((cases.parent / self.script["graph_file"]).read_bytes())
        recording = argparse.Namespace(iterations=[0])
        super().__init__(recording, port, self.setup["backend"], self.setup["ms_version"], None)
        self.place = -1

    def metadata(self, **more):
        metadata = super().metadata(**more)
        metadata.device_name = self.script["device_name"]
        return metadata

    def chunks(self):
        for self.graph.name in self.setup["graph_names"]:
            yield pb.Chunk(buffer=self.graph.SerializeToString(), finished=True)

    def move(self, run):
        self.step += run.steps
        if run.level == "node":
            wraps, self.place = divmod(self.place + 1, len(self.graph.nodes))
            self.step += wraps
            self.node = self.graph.nodes[self.place].full_name
        if self.watchpoints:
            hits = [
                pb.Hit(id=h["id"], tensor=pb.Tensor(**h["tensor"])) for h in self.script["hits"]
            ]
            self.call("SendWatchpointHits", hits)

    def halves(self, request):
        x = np.float32(self.script["tensor"]["values"]).reshape(self.script["tensor"]["dims"])
        for last, half in enumerate(np.split(x.ravel(), 2)):
            chunk = pb.Tensor(
                content=half.tobytes(), dims=x.shape, data_type=base_of(x).data_type, finished=last
            )
            chunk.MergeFrom(request)
            yield chunk

    def train(self):
        if self.call("SendMetadata", self.metadata(ms_version=self.version)).version_matched:
            several = len(self.setup["graph_names"]) > 1
            self.call("SendMultiGraphs" if several else "SendGraph", self.chunks())
            self.step = self.script["step_after_graph"]
        while reply := self.call("WaitCMD", self.metadata()):
            print(json.dumps(as_json(reply)), flush=True)
            if reply.HasField("exit"):
                return
            if reply.HasField("set"):
                self.watchpoints[reply.set.id] = reply.set
            if reply.HasField("run"):
                self.move(reply.run)
            for request in reply.view.tensors:
                self.call("SendTensors", self.halves(request))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", type=Path)
    parser.add_argument("setup")
    parser.add_argument("--port", type=int, required=True)
    args = parser.parse_args()
    GoldenJob(args.cases, args.setup, args.port).train()
