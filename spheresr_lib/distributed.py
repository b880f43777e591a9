"""Several processes that train one run, under torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist

from spheresr_lib.weights import pick_device


@contextmanager
def process_group(device: str | None = None) -> Iterator[None]:
    """Join the other processes, if torchrun has started any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    dist.init_process_group("nccl" if pick_device(device).type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def rank() -> int:
    """This process's number among those that train one run."""
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    """How many processes train one run."""
    return dist.get_world_size() if dist.is_initialized() else 1


def agreed(decision: bool, device: torch.device) -> bool:
    """The first process's decision. Every process waits for it."""
    if world_size() == 1:
        return decision
    flag = torch.tensor(int(decision), device=device)
    dist.broadcast(flag, 0)
    return bool(flag)
