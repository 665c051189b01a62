#!/usr/bin/python3
"""Replay a sample run as a live MindSpore 2.2 training job, over real gRPC.

    training_client.py RUN.zip --port P [--backend GPU|Ascend] [--version 2.2.14]
                       [--graph FILE.pb | --big-tensor MB] [--log FILE]

Dials 127.0.0.1:P and behaves as MindSpore's debugger client does, quirks included.
Needs grpcio, protobuf and numpy. Only rank 0 is replayed. The run's first iteration supplies
the weights of the first pause; each later one is a step, and cur_step counts from 0.
GPU is a job that also has a dump on, so weights have previous values; Ascend runs the whole
graph at once.

Exit status: 0 finished or told to exit; 1 server lost, too old or out of turn; 2 bad
arguments; 3 a command on which MindSpore would raise an error or read out of bounds.

--log writes one JSON object per line. Each has event, cur_step, iteration and cur_node:
    run      level, steps, node       set      id, delete, condition, nodes (a count), params
    view     level, tensors, found    hit      id, condition, node, slot, error_code, params
    exit, version_matched, noop       pause    (the first WaitCMD of a pause is next)
    failure  method, reason           end      status
params is a list of {name, disabled, value, hit, actual_value}; NaN and Inf are strings.

It works with MindInsight r2.3's server. Its behaviour was read from MindSpore 2.2.0's source and
never compared with a running MindSpore.
"""
from __future__ import annotations

import argparse
import json
import math
import operator
import sys
import threading
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import grpc
import numpy as np
from checks import CHANGE, INITIAL, Crash, Watchpoint
from google.protobuf import message
from recording import Recording, leaf
from views import CHUNK, base_of, chunks_of, summary_of
from wire import Message, pb

LARGEST_VIEW, HEARTBEAT_SECONDS = 2046 << 20, 30


class Held(NamedTuple):
    order: int  # place in the execution order; hits are sorted by it
    value: np.ndarray


def paced(messages: Iterable[Message]) -> Iterator[Message]:
    for item in messages:
        yield item
        time.sleep(0.001)


def describe(params: Iterable[Message]) -> list[dict[str, Any]]:
    def number(x: float) -> float | str:
        return x if math.isfinite(x) else str(x)

    return [
        dict(
            name=p.name,
            disabled=p.disabled,
            value=number(p.value),
            hit=p.hit,
            actual_value=number(p.actual_value),
        )
        for p in params
    ]


class Job:
    def __init__(
        self, recording: Recording, port: int, backend: str, version: str, log: TextIO | None
    ) -> None:
        self.recording, self.backend, self.version, self.log_file = recording, backend, version, log
        # Every limit stays at gRPC's default. The option keeps a configured proxy out of the way.
        self.channel = grpc.insecure_channel(
            f"127.0.0.1:{port}", options=[("grpc.enable_http_proxy", 0)]
        )
        self.stopping, self.log_lock = threading.Event(), threading.Lock()
        self.status = 0
        self.step, self.iteration, self.node = 0, recording.iterations[0], ""
        self.level, self.target, self.started = "", "", False
        self.watchpoints: dict[int, Watchpoint] = {}
        self.held: dict[str, Held] = {}  # by "<node>:<slot>" or "<node>:<slot>:prev"
        self.checked: set[tuple[str, int]] = set()  # tensor and watchpoint, this step

    def log(self, event: str, **details: Any) -> None:
        if self.log_file:
            line = dict(
                event=event,
                cur_step=self.step,
                iteration=self.iteration,
                cur_node=self.node,
                **details,
            )
            with self.log_lock:
                print(json.dumps(line), file=self.log_file, flush=True)

    def call(self, method: str, request: Message | Iterable[Message]) -> Message | None:
        """One call, with no deadline and no retry. None unless the reply says OK."""
        unary = isinstance(request, message.Message)
        stub = (self.channel.unary_unary if unary else self.channel.stream_unary)(
            f"/debugger.EventListener/{method}",
            lambda item: item.SerializeToString(),
            pb.Reply.FromString,
        )
        try:
            reply = stub(request if unary else paced(request))
            if reply.status == 0:
                return reply
            reason = {1: "FAILED", 2: "PENDING"}.get(reply.status, str(reply.status))
        except grpc.RpcError as error:
            reason = f"{error.code().name}: {error.details()}"
        print(f"{method} failed: {reason}", file=sys.stderr)
        self.log("failure", method=method, reason=reason)
        return None

    def metadata(self, **more: Any) -> Message:
        return pb.Metadata(
            device_name="0:0", cur_step=self.step, backend=self.backend, cur_node=self.node, **more
        )

    def stop(self, status: int) -> None:
        self.status = status
        self.stopping.set()

    def beat(self) -> None:
        failures = 0
        while failures < 5 and not self.stopping.is_set():
            reply = self.call(
                "SendHeartbeat", pb.Heartbeat(message="Debugger is alive", period=HEARTBEAT_SECONDS)
            )
            failures += reply is None
            self.stopping.wait(0.5 if reply is None else HEARTBEAT_SECONDS)

    def train(self) -> int:
        heartbeat = threading.Thread(target=self.beat, daemon=True)
        heartbeat.start()
        try:
            self.connect()
            for iteration in self.recording.iterations[1:]:
                if not self.stopping.is_set():
                    self.run_step(iteration)
        except Crash as error:
            print(error, file=sys.stderr)
            self.stop(3)
        else:
            for _ in range(1 if self.backend == "GPU" else 2):
                self.call(
                    "SendMetadata",
                    self.metadata(training_done=True, graph_num=1, ms_version=self.version),
                )
        self.stopping.set()
        heartbeat.join()
        self.log("end", status=self.status)
        return self.status

    def connect(self) -> None:
        self.load_variables(self.recording.weights)
        self.load_constants()
        reply = self.call("SendMetadata", self.metadata(graph_num=1, ms_version=self.version))
        if reply is None:
            return
        if reply.WhichOneof("choice") != "version_matched":
            print("the server is too old: it did not answer the version check", file=sys.stderr)
            self.stop(1)
            return
        if reply.version_matched:
            graph = self.recording.graph
            self.call(
                "SendGraph",
                (pb.Chunk(buffer=graph[at : at + CHUNK]) for at in range(0, len(graph), CHUNK)),
            )
        else:
            print(f"the server refused version {self.version}", file=sys.stderr)
        self.pause()

    def hold(self, node: str, values: dict[int, np.ndarray], order: int) -> None:
        """What is already held this step is not read again."""
        for slot, value in values.items():
            if value.size:
                self.held.setdefault(f"{node}:{slot}", Held(order, value))

    def load_variables(self, names: list[str]) -> None:
        for name in names:
            if old := self.held.pop(f"{name}:0", None):
                self.held[f"{name}:0:prev"] = old
            self.hold(name, self.recording.read(self.iteration, name), 0)

    def load_constants(self) -> None:
        for name in self.recording.constants:
            self.hold(name, self.recording.read("constants", name), 0)

    def run_step(self, iteration: int) -> None:
        self.iteration, recording, stepped = iteration, self.recording, False
        if self.backend == "GPU":
            for order, kernel in enumerate(recording.kernels):
                stepped |= self.run_kernel(kernel, order)
            self.load_variables(recording.parameters)
        else:
            for order, kernel in enumerate(recording.kernels, 1):
                self.hold(kernel, recording.read(iteration, kernel), order)
            self.load_variables(recording.weights)
            self.load_constants()
        if not self.stopping.is_set():
            self.report(self.held, step_end=True)
            if not (self.level == "node" and stepped):
                self.pause()
        self.step += 1
        self.checked.clear()
        self.held = {key: held for key, held in self.held.items() if f"{key}:prev" in self.held}

    def run_kernel(self, kernel: str, order: int) -> bool:
        """Whether node stepping paused here."""
        self.node, inputs = kernel, self.recording.inputs[kernel]
        watched = any(w.stops_at(kernel, inputs) for w in self.watchpoints.values())
        wanted = self.level == "node" and self.target in ("", kernel)
        if self.stopping.is_set() or not (watched or wanted):
            return False
        dumped = self.recording.read(self.iteration, kernel, "input")
        for position, source in enumerate(inputs):
            if source and f"{source}:0" not in self.held:
                value = (
                    dumped[position]
                    if position in dumped
                    else self.recording.read(self.iteration, source).get(0)
                )
                self.hold(source, {} if value is None else {0: value}, order)
        outputs = self.recording.read(self.iteration, kernel)
        self.hold(kernel, outputs, order)
        hit = watched and self.report([f"{kernel}:{slot}" for slot in outputs], step_end=False)
        if hit or wanted:
            self.pause()
        return wanted and not hit

    def report(self, keys: Iterable[str], step_end: bool, recheck: bool = False) -> bool:
        """Check these tensors and send the hits, if there are any."""
        due = [
            w
            for _, w in sorted(self.watchpoints.items())
            if (w.kind == INITIAL) != self.started and (step_end or w.kind not in CHANGE)
        ]
        found: list[tuple[int, Message]] = []
        for key in sorted(k for k in keys if k in self.held and not k.endswith(":prev")):
            node, _, slot = key.rpartition(":")
            if not (
                watching := [
                    w
                    for w in due
                    if w.spelling(node) and (recheck or (key, w.id) not in self.checked)
                ]
            ):
                continue
            x, old = self.held[key].value.astype(np.float64), self.held.get(f"{key}:prev")
            previous = (
                old.value.astype(np.float64)
                if old and any(w.kind in CHANGE for w in watching)
                else None
            )
            for watchpoint in watching:
                if not recheck:
                    self.checked.add((key, watchpoint.id))
                if (hit := watchpoint.check(x, previous)) is not None:
                    hit.tensor.CopyFrom(
                        pb.Tensor(node_name=watching[-1].spelling(node), slot=slot, finished=True)
                    )
                    found.append((self.held[key].order, hit))
        hits = [hit for _, hit in sorted(reversed(found), key=operator.itemgetter(0))]
        for hit in hits:
            self.log(
                "hit",
                id=hit.id,
                condition=hit.condition.kind,
                node=hit.tensor.node_name,
                slot=int(hit.tensor.slot),
                error_code=hit.error_code,
                params=describe(hit.condition.params),
            )
        if hits:
            self.call("SendWatchpointHits", hits)
        return bool(hits)

    def pause(self) -> None:
        """Obey commands until one resumes or ends the job. A success does not reset `failures`."""
        self.log("pause")
        failures = 0
        while not self.stopping.is_set():
            reply = self.call("WaitCMD", self.metadata())
            if reply is None:
                failures += 1
                if failures > 5:
                    self.stop(1)
                self.stopping.wait(failures)
            elif (command := reply.WhichOneof("choice")) == "run":
                self.log("run", level=reply.run.level, steps=reply.run.steps, node=reply.run.node)
                if reply.run.level != "recheck":
                    self.level, self.target, self.started = reply.run.level, reply.run.node, True
                    return
                self.report(self.held, step_end=True, recheck=True)
            elif command == "set":
                self.set_watchpoint(reply.set)
            elif command == "view":
                self.view(reply.view)
            else:
                self.log(command or "noop")
                if command:
                    self.stop(0 if command == "exit" else 1)

    def set_watchpoint(self, command: Message) -> None:
        self.log(
            "set",
            id=command.id,
            delete=command.delete,
            condition=command.condition.kind,
            nodes=len(command.nodes),
            params=describe(command.condition.params),
        )
        if command.delete:
            self.watchpoints.pop(command.id, None)
        else:
            self.watchpoints[command.id] = Watchpoint(command)

    def view(self, command: Message) -> None:
        keys = [
            f"{leaf(t.node_name) if t.truncate else t.node_name}:{t.slot}"
            + (t.iter and f":{t.iter}")
            for t in command.tensors
        ]
        values = [self.held[key].value if key in self.held else None for key in keys]
        level = {0: "value", 1: "statistics", 2: "base"}.get(command.level, "unknown")
        self.log("view", level=level, tensors=keys, found=[x is not None for x in values])
        if level == "value":
            if any(x is not None and x.nbytes > LARGEST_VIEW for x in values):
                raise Crash("the tensor is too large to send")
            self.call(
                "SendTensors", (c for t, x in zip(command.tensors, values) for c in chunks_of(t, x))
            )
        elif level == "statistics":
            self.call("SendTensorStats", [summary_of(x) for x in values])
        elif level == "base":
            self.call("SendTensorBase", [base_of(x) for x in values])


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", type=Path, metavar="RUN.zip")
    parser.add_argument("--port", type=int, required=True, help="the server's port on 127.0.0.1")
    parser.add_argument("--backend", choices=("GPU", "Ascend"), default="GPU")
    parser.add_argument(
        "--version", default="2.2.14", help="the version to claim; MindInsight r2.3 wants 2.3.0"
    )
    extra = parser.add_mutually_exclusive_group()
    extra.add_argument(
        "--graph", type=Path, metavar="FILE.pb", help="send this graph instead, with no tensors"
    )
    extra.add_argument(
        "--big-tensor", type=int, metavar="MB", help="grow the first parameter to this many MiB"
    )
    parser.add_argument("--log", type=argparse.FileType("w"), metavar="FILE")
    args = parser.parse_args()
    if not 1 <= args.port <= 65535 or args.big_tensor is not None and args.big_tensor < 1:
        parser.error("--port must be 1 to 65535, and --big-tensor at least 1")
    try:
        recording = Recording(args.run, args.graph, args.big_tensor)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, message.DecodeError) as error:
        parser.error(str(error))
    np.seterr(all="ignore")
    return Job(recording, args.port, args.backend, args.version, args.log).train()


if __name__ == "__main__":
    sys.exit(main())
