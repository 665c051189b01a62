"""The three answers to a request for a tensor."""
import math
from collections.abc import Iterator

import numpy as np
from wire import Message, pb

CHUNK = 3 << 20
DATA_TYPES = (
    "- bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
)


def base_of(x: np.ndarray | None) -> Message:
    if x is None:
        return pb.Base(shape=[0])
    return pb.Base(data_type=DATA_TYPES.index(x.dtype.name), shape=x.shape, size=x.nbytes)


def summary_of(x: np.ndarray | None) -> Message:
    if x is None:
        return pb.Summary(base=pb.Base(), statistics=pb.Statistics(max=-math.inf, min=math.inf))
    flat = x.ravel()
    finite = flat[np.isfinite(flat)]
    head = flat[
        : flat.size // max(1, min(32, flat.size // 10000))
    ]  # MindSpore averages only this part
    head = head[np.isfinite(head)]
    masks = dict(
        negative=finite < 0,
        positive=finite > 0,
        zero=finite == 0,
        nan=np.isnan(flat),
        neg_inf=np.isneginf(flat),
        pos_inf=np.isposinf(flat),
    )
    return pb.Summary(
        base=base_of(x),
        statistics=pb.Statistics(
            is_bool=x.dtype == bool,
            count=x.size,
            avg=float(head.mean(dtype=np.float64)) if head.size else 0,
            max=float(finite.max()) if finite.size else -math.inf,
            min=float(finite.min()) if finite.size else math.inf,
            **{name: np.count_nonzero(mask) for name, mask in masks.items()},
        ),
    )


def chunks_of(request: Message, x: np.ndarray | None) -> Iterator[Message]:
    echo = dict(
        node_name=request.node_name, slot=request.slot, iter=request.iter, truncate=request.truncate
    )
    if x is None:
        yield pb.Tensor(finished=True, **echo)
        return
    data = x.ravel().view(np.uint8)
    for start in range(0, data.size, CHUNK):
        yield pb.Tensor(
            content=data[start : start + CHUNK].tobytes(),
            finished=start + CHUNK >= data.size,
            dims=x.shape,
            data_type=base_of(x).data_type,
            **echo,
        )
