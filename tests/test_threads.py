import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from spheresr_lib.cost import counted
from spheresr_lib.threads import side_by_side

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


@torch.no_grad()
def test_pieces_run_at_once_and_share_out_the_threads_which_are_given_back():
    both = threading.Barrier(2, timeout=30)

    def work(piece):
        both.wait()
        return piece, torch.get_num_threads(), torch.is_grad_enabled()

    assert side_by_side(work, "ab", CPU) == [("a", 2, False), ("b", 2, False)]
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda piece: 1 / piece, [1, 0], CPU)
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 4


def test_autograd_and_the_counter_see_every_piece():
    layer, pieces = torch.nn.Conv2d(1, 1, 1), [torch.ones(1, 1, 2, 2)] * 3
    assert all(result.requires_grad for result in side_by_side(layer, pieces, CPU))
    with torch.no_grad():
        assert counted(lambda: side_by_side(layer, pieces, CPU))[1] == 3 * 2 * 4
