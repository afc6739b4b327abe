"""A scene's page in real headless Chromium."""

import io
import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

DESKTOP = {"viewport": {"width": 900, "height": 600}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


def browser_path():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    assert path, "The viewer's tests need Chromium on the PATH."
    return path


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=browser_path(), args=["--enable-unsafe-swiftshader"]
        )


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(folder))) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Visitor:
    def __init__(self, browser, address, device=DESKTOP):
        self.page, self.requests, self.errors = browser.new_page(locale="en-GB", **device), [], []
        self.page.set_default_timeout(90_000)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", self.errors.append)
        self.page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        self.page.goto(address)

    def settle(self):
        for _ in range(2):
            self.page.wait_for_timeout(60)
            self.page.wait_for_selector('#view[aria-busy="false"]')
        return self

    @property
    def stride(self):
        return int(self.settle().page.get_attribute("#view", "data-stride"))

    def read(self, x, y):
        """The height, east and north under a pixel, or None."""
        self.page.mouse.move(x, y)
        return self.readout()

    def readout(self):
        parts = self.settle().page.inner_text("#readout").split("·")
        return [float(part.split()[0]) for part in parts[:3]] if len(parts) > 2 else None

    def drag(self, start, end, button="left"):
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up(button=button)

    def picture(self):
        return np.rint(imread(io.BytesIO(self.settle().page.screenshot()))[..., :3] * 255)
