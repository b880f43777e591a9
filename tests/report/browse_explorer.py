"""The explorer in JupyterLab in Chromium. `make browser` runs this; `make test` needs no browser, and leaves it out."""

import io
import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from spheresr_lib.report.driver import notebooks


@pytest.fixture
def lab(tmp_path):
    """The address of the explorer's notebook, in a JupyterLab of its own on loopback."""
    (notebook,) = notebooks(["explorer"])
    shutil.copy(notebook, tmp_path)
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("RUNTIME", "CONFIG")}
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.news_url=None"
    options += " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders) as server:
        try:
            while not list(tmp_path.glob("RUNTIME/jpserver-*.html")):
                assert server.poll() is None
                time.sleep(0.2)
            about = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
            yield f"{about['url']}lab/tree/{notebook.name}?token={about['token']}"
        finally:
            server.terminate()


@pytest.fixture
def page(lab):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 1100})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.goto(lab)
        page.get_by_text("| Idle").wait_for()
        page.click(".lm-MenuBar-itemLabel:text-is('Run')")
        page.click(".lm-Menu-itemLabel:text-is('Run All Cells')")
        yield page


def test_dragging_and_each_control_change_the_picture(page):
    caption, image = page.locator(".jp-OutputArea [role=status]"), page.locator(".jp-OutputArea img[src^=blob]")
    seen = []

    def shows(text):
        expect(caption).to_contain_text(text)
        image.evaluate("image => image.decode()")
        picture = np.array(Image.open(io.BytesIO(image.screenshot())).convert("L").resize((960, 360)), float)
        assert np.abs(np.subtract(*np.hsplit(picture, 2))).mean() > 0.5  # the model's half is not bicubic's
        assert not seen or np.abs(picture - seen[-1]).mean() > 0.1
        seen.append(picture)

    shows("Right: fast. perspective, yaw 90°, pitch 0°, 100° across")
    box = image.bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 300 - box["width"] / 10, box["y"] + 100 + box["width"] / 20, steps=10)
    page.mouse.up()
    shows("yaw 110°, pitch 10°")
    page.get_by_label("Projection").select_option("fisheye")
    shows("fisheye, yaw 110°, pitch 10°, 180° across")
    page.locator(".jp-OutputArea").get_by_label("Model").select_option("launet")
    shows("Right: launet")
    page.get_by_label("Field of view").fill("300")
    shows("300° across")
