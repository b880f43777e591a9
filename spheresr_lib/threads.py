"""One piece of work per core. On many small operations, that is far quicker than sharing each among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from spheresr_lib.cost import COUNTING


def lanes(device: torch.device) -> int:
    """How many pieces may run side by side: torch's threads, where neither autograd nor a counter is watching."""
    return torch.get_num_threads() if device.type == "cpu" and not (torch.is_grad_enabled() or COUNTING.get()) else 1


def side_by_side[T, R](work: Callable[[T], R], pieces: Sequence[T], device: torch.device) -> list[R]:
    """`work` for each piece, in as many threads as there are `lanes`."""
    threads = lanes(device)
    workers = min(threads, len(pieces))
    if workers < 2:
        return list(map(work, pieces))

    def start() -> None:
        torch.get_num_threads()  # a thread's first use of torch resets its count, so that must come first
        torch.set_num_threads(threads // workers)
        torch.set_grad_enabled(False)

    # glibc keeps free memory up to twice the largest block that it has unmapped, and counts none over 32 MB.
    # Without such a block, the threads would spend a fifth of their time on faulting the same pages in again.
    torch.empty(31 << 20, dtype=torch.uint8)
    try:
        with ThreadPoolExecutor(workers, initializer=start) as pool:
            return list(pool.map(work, pieces))
    finally:
        torch.set_num_threads(threads)  # the count that later threads start with
