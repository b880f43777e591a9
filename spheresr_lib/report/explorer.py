"""A widget to look round a panorama, with a model's view beside bicubic's."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args

import anywidget
import numpy as np
import traitlets
from PIL import Image
from skimage.util import img_as_ubyte

from spheresr_lib import inference
from spheresr_lib.jobs import view_for
from spheresr_lib.report.figures import as_array
from spheresr_lib.request import APPLIES_TO, Kind, Request
from spheresr_lib.weights import SHIPPED

WIDTH = 480
HEIGHTS = {"erp": 240, "perspective": 360, "fisheye": 480, "dual-fisheye": 240, "cubemap": 320, "eac": 320}


class Explorer(anywidget.AnyWidget):
    """The browser sets `state`, and is sent a JPEG. It asks for the next only when that has come."""

    _esm = Path(__file__).with_suffix(".js")
    choices = traitlets.Dict().tag(sync=True)
    state = traitlets.Dict().tag(sync=True)
    frame = traitlets.Dict().tag(sync=True)

    def __init__(self, image: inference.Image, models: Sequence[str] = SHIPPED) -> None:
        self.scene = cache(lambda model: inference.Scene(image, model))
        state = {"model": models[0], "to": "perspective", "fov": 70, "yaw": 0, "pitch": 0}
        super().__init__(choices={"model": list(models), "to": list(get_args(Kind))}, state=state)
        self.observe(self._paint, "state")
        self._paint()

    def __repr__(self) -> str:
        return "<Explorer: run this notebook in JupyterLab to look round>"

    def pictures(self) -> dict[str, np.ndarray]:
        """The current view, by bicubic and by the model."""
        to, fov, yaw, pitch = (self.state[name] for name in ("to", "fov", "yaw", "pitch"))
        fov = fov if to in APPLIES_TO["fov"] else None
        request = Request(to=to, size=(WIDTH, HEIGHTS[to]), fov=fov, yaw=yaw, pitch=pitch)
        scenes = {name: self.scene(name) for name in ("bicubic", self.state["model"])}
        return {name: as_array(scene.render(view_for(request, scene))) for name, scene in scenes.items()}

    def _paint(self, _: Any = None) -> None:
        jpeg = io.BytesIO()
        pixels = img_as_ubyte(np.hstack(list(self.pictures().values())))
        Image.fromarray(pixels.squeeze()).convert("RGB").save(jpeg, "JPEG", quality=92)
        self.frame = {"state": self.state, "jpeg": jpeg.getvalue()}
