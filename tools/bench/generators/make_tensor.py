"""Streams a zipped dump of one large float32 tensor: make_tensor.py OUT MIB METHOD."""

import sys
import zipfile

import numpy as np

NAME = "rank_0/Net/0/0/MatMul.MatMul-op1.0.0.1700000000000000.output.0.DefaultFormat.npy"
METHODS = {"stored": zipfile.ZIP_STORED, "deflated": zipfile.ZIP_DEFLATED}
COLUMNS = 4096
ROWS_PER_MIB = 2**20 // (4 * COLUMNS)


def main() -> None:
    out, mib, method = sys.argv[1], int(sys.argv[2]), METHODS[sys.argv[3]]
    header = {"descr": "<f4", "fortran_order": False, "shape": (mib * ROWS_PER_MIB, COLUMNS)}
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(out, "w", method, compresslevel=1) as archive:
        with archive.open(NAME, "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)  # type: ignore[no-untyped-call]
            for _ in range(mib):
                member.write(rng.random((ROWS_PER_MIB, COLUMNS), dtype=np.float32).tobytes())


if __name__ == "__main__":
    main()
