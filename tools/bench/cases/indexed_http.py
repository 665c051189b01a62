"""What crosses the network from opening an indexed dump's URL to its verdict and bad element."""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, DUMPLENS, Bench

DIAGNOSE = """const { open } = await import(process.argv[1]);
const dump = await open(process.argv[2]);
console.log(JSON.stringify((await dump.diagnose()).findings[0]));
await dump.close();"""

NGINX_CONF = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
  uwsgi_temp_path t; scgi_temp_path t;
  log_format bytes $bytes_sent; access_log access.log bytes;
  server {{ listen 127.0.0.1:{port}; root "{root}"; location /index/ {{ alias "{index}/"; }}
           rewrite dumplens-index/(.*) /index/$1; }}
}}"""


@contextmanager
def _nginx(root: Path, index: Path, home: Path) -> Iterator[str]:
    """Serves `index` as if it lay in the usual place, so that other cases' dumps stay without."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (home / "nginx.conf").write_text(NGINX_CONF.format(port=port, root=root, index=index))
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-p", home, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while server.poll() is None and not (home / "nginx.pid").exists():
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def _measure(bench: Bench, dump: Path, kind: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        bench.time([DUMPLENS, "index", dump, "-o", home / "index"], repeats=1)
        with _nginx(dump.parent, home / "index", home) as origin:
            script = ["node", "--input-type=module", "-e", DIAGNOSE, str(BUILD / "npm/node.js")]
            timing = bench.time([*script, f"{origin}/{dump.name}"], repeats=1)
        replies = [int(line) for line in (home / "access.log").read_text().split()]

    finding, planted = timing.json(), json.loads(Path(f"{dump}.made").read_text())
    if finding["node"] != planted["node"] or finding["evidence"]["element"] is None:
        raise RuntimeError(f"expected an element of {planted}, found: {finding['summary']}")
    size = sum(path.stat().st_size for path in [dump, *dump.rglob("*")] if path.is_file())
    detail = f"{sum(replies) / 2**20:.1f} MiB of {size / 2**20:.0f}, {timing.seconds:.1f} s"
    bench.at_most(
        f"indexed {kind} over HTTP, % of its bytes", 100 * sum(replies) / size, 0.1, detail
    )
    bench.at_most(f"indexed {kind} over HTTP, requests", len(replies), 40)


def run(bench: Bench) -> None:
    for suffix, kind in (("", "folder"), (".zip", "zip")):
        _measure(bench, bench.dump(suffix, mib=10240, tensors=20000, flags="--model"), kind)
