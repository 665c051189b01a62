"""rewrite_run.py RUN.zip STEP,STEP OUT: those steps in every layout, format and container."""

import csv
import gzip
import io
import sys
import tarfile
import zipfile
from collections import namedtuple
from itertools import groupby

import numpy as np

from writers import RAW_FORMATS, npy, raw_file, tar_file, to_device, write, zip_file

Tensor = namedtuple("Tensor", "step type full io slot time array")
TIME = "20230822120819"


def load(archive, steps):
    order = archive.read("rank_0/execution_order/ms_execution_order_graph_0.csv").decode()
    full_names = {name.rsplit("/")[-1]: name for name in order.split()}
    for path in archive.namelist():
        *_, step, name = path.split("/")
        if step in steps and name.endswith(".npy"):
            kind, *short, _, _, time, side, slot, _, _ = name.split(".")
            full = full_names.get(".".join(short), ".".join(short))
            array = np.load(io.BytesIO(archive.read(path)))
            yield Tensor(step, kind, full, side, int(slot), time, array)


def scoped(tensor):
    return tensor.full.replace("/", "_").replace(".", "_")


def format_for(tensor, name):
    return name if 1 <= tensor.array.ndim <= 4 else "ND"


def npy_files(tensors, name="ND"):
    files = {}
    for t in tensors:
        token = format_for(t, name) if t.io == "output" and t.slot == 0 else "ND"
        file = f"{t.type}.{scoped(t)}.0.0.{t.time}.{t.io}.{t.slot}.{token}.{t.array.dtype}.npy"
        files[f"rank_0/LeNet/0/{t.step}/{file}"] = npy(to_device(t.array, token))
    return files


def raw_files(tensors, folder, name="ND", stream=".7"):
    files = {}
    ordered = sorted(tensors, key=lambda t: (t.step, t.full, t.slot))
    for task, (_, group) in enumerate(groupby(ordered, lambda t: (t.step, t.full))):
        group = list(group)
        sides = [
            [(t.array, format_for(t, name)) for t in group if t.io == side]
            for side in ("input", "output")
        ]
        t = group[0]
        path = f"{folder.format(t.step)}/{t.type}.{scoped(t)}.{task}{stream}.{t.time}"
        files[path] = raw_file(t.full, *sides)
    return files


def bin_files(tensors):
    files = {}
    for t in tensors:
        shape = "_".join(map(str, t.array.shape or (0,)))
        dtype = "kNumberType" + t.array.dtype.name.capitalize()
        name = f"{t.full.replace('/', '--')}_{t.io}_{t.slot}_shape_{shape}_{dtype}_DefaultFormat"
        files[f"LeNet/device_0/iteration_{t.step}/{name}.bin"] = t.array.tobytes()
    return files


def mapped(files):
    out = {}
    for number, (path, data) in enumerate(files.items()):
        folder, name = path.rsplit("/", 1)
        out[f"{folder}/{9000 + number}.npy"] = data
        row = f"{9000 + number}.npy,{name}\r\n".encode()
        out[f"{folder}/mapping.csv"] = out.get(f"{folder}/mapping.csv", b"\xef\xbb\xbf") + row
    return out


def layouts(tensors, side):
    in_device = {path.replace("rank_0", "LeNet/device_0"): data for path, data in side.items()}
    yield "layout-a", {**bin_files(tensors), **in_device}
    yield "layout-b", raw_files(tensors, "0/LeNet_graph_0/0/{}", stream="")
    yield "layout-c-scoped", {**npy_files(tensors), **side}
    yield "layout-c-mapped", {**mapped(npy_files(tensors)), **side}
    yield "layout-d", raw_files(tensors, TIME + "/0/LeNet/0/{}")
    yield "layout-e", raw_files(tensors, "{}/" + TIME + "/0/LeNet/0/0")
    for name in RAW_FORMATS:
        yield f"raw-{name}", {**raw_files(tensors, "rank_0/LeNet/0/{}", name), **side}


def containers(files):
    litter = {f"__MACOSX/{path.replace('/Log.', '/._Log.')}": b"\0\5\x16\7" for path in files}
    yield "stored.zip", zip_file(files, zipfile.ZIP_STORED)
    yield "zip64.zip", zip_file(files, zip64=True)
    yield "windows.zip", zip_file({"d\\" + p.replace("/", "\\"): d for p, d in files.items()})
    yield "macos.zip", zip_file({**files, **litter}, streamed=True)
    yield "nested.zip", zip_file({"a/b/dump.tar.gz": gzip.compress(tar_file(files), 1)})
    yield "ustar.tar", tar_file(files, tarfile.USTAR_FORMAT)
    long_names = {f"./{'deep/' * 30}{path}": data for path, data in files.items()}
    yield "gnu.tar", tar_file(long_names, tarfile.GNU_FORMAT)
    yield "pax.tar.gz", gzip.compress(tar_file(long_names), 1)
    for name, streamed in (("cut.zip", False), ("cut-streamed.zip", True)):
        whole = zip_file(files, streamed=streamed)
        yield name, whole[: whole.index(b"PK\1\2\x14\3") + 20]


def tables(text):
    """statistic.csv as editors and spreadsheets save it."""
    rows = list(csv.reader(io.StringIO(text)))

    def save(rows, **dialect):
        out = io.StringIO()
        csv.writer(out, **dialect).writerows(rows)
        return out.getvalue()

    commas = [row[:10] + [cell.replace(".", ",") for cell in row[10:]] for row in rows]
    yield "plain", text.encode()
    yield "bom-crlf", save(rows).encode("utf-8-sig")
    yield "semicolons", ("sep=;\n" + save(commas, delimiter=";")).encode()
    yield "quoted-commas", save(commas, quoting=csv.QUOTE_ALL).encode()
    yield "utf16-tabs", save(rows, delimiter="\t").encode("utf-16")
    upper = [[title.upper() for title in rows[0]], [], [""] * 20] + [r + [""] for r in rows[1:]]
    yield "title-case-blanks", ("Run 2, statistics\n\n" + save(upper)).encode()
    yield "reordered", save([row[::-1] for row in rows], lineterminator="\r").encode()


def main(run, steps, out):
    archive, steps = zipfile.ZipFile(run), steps.split(",")
    paths = archive.namelist()
    side = {p: archive.read(p) for p in paths if "/LeNet/" not in p}
    files = {p: archive.read(p) for p in paths if p.split("/")[-2] in steps and p.endswith("npy")}
    tensors = list(load(archive, steps))
    write(f"{out}/original", {**files, **side})
    for name, content in layouts(tensors, side):
        write(f"{out}/same/{name}.zip", zip_file(content, zipfile.ZIP_STORED))
    for name, content in containers({**files, **side}):
        write(f"{out}/same/{name}", content)
    write(
        f"{out}/by-graph",
        {**npy_files([t for t in tensors if "Conv2D" in t.type], "NC1HWC0"), **side},
    )
    for name, data in tables(archive.read(f"rank_0/LeNet/0/{steps[-1]}/statistic.csv").decode()):
        write(f"{out}/tables/{name}/rank_0/LeNet/0/{steps[-1]}/statistic.csv", data)


main(*sys.argv[1:])
