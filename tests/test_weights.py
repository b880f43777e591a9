import json

import pytest
import safetensors.torch

from spheresr_lib import InputError, load_model
from spheresr_lib.weights import shipped


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:], lambda b: b""]
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    (tmp_path / "weights").write_bytes(damage(shipped("spheresr").read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "weights")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    safetensors.torch.save_file({}, tmp_path / "weights", {"spheresr": json.dumps({"format": 2, "sha256": ""})})
    with pytest.raises(InputError, match="upgrade"):
        load_model(tmp_path / "weights")
