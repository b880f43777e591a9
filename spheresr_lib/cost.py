"""Costs that are counted and not timed, so that they mean the same on any machine."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

COUNTING = ContextVar("counting", default=False)  # while true, no fast method may stand in for a convolution


@contextmanager
def _counting() -> Iterator[None]:
    token = COUNTING.set(True)
    try:
        yield
    finally:
        COUNTING.reset(token)


def counted[T](work: Callable[[], T]) -> tuple[T, int]:
    """What `work` returns, and the FLOPs of its convolutions, forward and backward.

    With gradients on, every learned layer runs as a convolution, and no resampling does. A multiply-add counts as two.
    """
    with _counting(), FlopCounterMode(display=False) as counter:
        result = work()
    return result, sum(n for op, n in counter.get_flop_counts().get("Global", {}).items() if "convolution" in str(op))


def activation_bytes(forward: Callable[[], object]) -> int:
    """The memory that autograd keeps from a forward pass. It is counted as it is handed over, and not really kept."""
    seen: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
    sizes = []

    def count(tensor: Tensor) -> None:
        if (storage := tensor.untyped_storage()) not in seen:
            seen.add(storage)
            sizes.append(storage.nbytes())

    with _counting(), torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(count, lambda _: torch.empty(0)):
        forward()
    return sum(sizes)
