"""A 256 MiB tensor through the relay, against the same job sending it to a sink."""

from __future__ import annotations

import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import grpc
from harness import BUILD, Bench

TESTS = BUILD.parent / "tests"
TENSOR_MIB, REPEATS = 256, 5
GRAPH_END, VIEW_END, VIEW = 4, 11, 32
VERSION_MATCHED, EXIT = b"\x30\x01", b"\x10\x01"


def field(number: int, body: bytes) -> bytes:
    """A protobuf field of fewer than 128 bytes."""
    return bytes([number << 3 | 2, len(body)]) + body


VIEW_COMMAND = field(5, field(1, field(1, b"conv1.weight") + field(2, b"0")))


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def job_command(port: int) -> list[str | Path]:
    client, run = TESTS / "oracles/live/training_client.py", TESTS / "fixtures/runs/run02.zip"
    return [sys.executable, "-B", client, run, f"--port={port}", f"--big-tensor={TENSOR_MIB}"]


def sink_seconds() -> float:
    """The sink is a gRPC server that drops each chunk unparsed."""
    waits: list[float] = []

    def wait(_request: bytes, _context: Any) -> bytes:
        waits.append(time.perf_counter())
        return VIEW_COMMAND if len(waits) <= REPEATS else EXIT

    def drop(chunks: Iterator[bytes], _context: Any) -> bytes:
        for _ in chunks:
            pass
        return b""

    unary, stream = grpc.unary_unary_rpc_method_handler, grpc.stream_unary_rpc_method_handler
    methods = dict.fromkeys(("SendMetadata", "SendHeartbeat"), unary(lambda *_: VERSION_MATCHED))
    methods |= {"WaitCMD": unary(wait), "SendGraph": stream(drop), "SendTensors": stream(drop)}
    service = grpc.method_handlers_generic_handler("debugger.EventListener", methods)
    server = grpc.server(ThreadPoolExecutor(2), [service])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    subprocess.run(job_command(port), check=True)
    server.stop(None)
    return min(end - start for start, end in zip(waits, waits[1:]))


class Page:
    """Just enough of a WebSocket client to ask for a tensor and count its bytes."""

    def __init__(self, address: str) -> None:
        url = urlsplit(address)
        self.socket = socket.create_connection((url.hostname, url.port or 80))
        self.socket.sendall(
            f"GET /?{url.query} HTTP/1.1\r\nHost: {url.netloc}\r\nUpgrade: websocket\r\n"
            "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        self.stream = self.socket.makefile("rb")
        while self.stream.readline().strip():
            pass
        self.buffer = memoryview(bytearray(4 << 20))

    def read_frame(self) -> memoryview:
        size = self.stream.read(2)[1]
        if size >= 126:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        self.stream.readinto(self.buffer[:size])
        return self.buffer[:size]

    def await_graph(self) -> None:
        while self.read_frame()[1] != GRAPH_END:
            pass

    def fetch_seconds(self, stall_seconds: float = 0) -> float:
        frame = bytes([1, VIEW]) + field(2, VIEW_COMMAND)
        start = time.perf_counter()
        self.socket.sendall(bytes([0x82, 0x80 | len(frame), 0, 0, 0, 0]) + frame)
        time.sleep(stall_seconds)
        received = 0
        while (answer := self.read_frame())[1] != VIEW_END:
            received += len(answer)
        if received < TENSOR_MIB << 20:
            raise RuntimeError(f"only {received} bytes came through the relay")
        return time.perf_counter() - start


def relay_seconds_and_mib(program: Path) -> tuple[float, float]:
    """The peak memory includes one transfer to a page that at first reads nothing."""
    with running(program, "--grpc-port=0") as relay:
        assert relay.stdout
        page = Page(relay.stdout.readline().strip())
        with running(*job_command(int(relay.stdout.readline().rpartition("=")[2]))):
            page.await_graph()
            seconds = min(page.fetch_seconds() for _ in range(REPEATS))
            page.fetch_seconds(stall_seconds=2)
        status = Path(f"/proc/{relay.pid}/status").read_text()
    return seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def run(bench: Bench) -> None:
    sink = sink_seconds()
    relay, peak_mib = relay_seconds_and_mib(BUILD / "bin/dumplens-relay")
    rates = f"{TENSOR_MIB / relay:.0f} MiB/s against {TENSOR_MIB / sink:.0f} MiB/s"
    bench.at_least("256 MiB tensor: rate through the relay / to a sink", sink / relay, 0.7, rates)
    bench.at_most("256 MiB tensor: the relay's peak MiB", peak_mib, 128)
