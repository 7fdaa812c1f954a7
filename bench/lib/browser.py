"""Headless Chromium and Firefox, driven through the WebDriver protocol on loopback."""

import base64
import json
import os
import re
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from bench.lib.harness import ROOT, Command

FIREFOX = ROOT / "build" / "firefox" / "bin"

# Nothing but the page is loaded, and no name is looked up.
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
]
FIREFOX_PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
AFTER_NEXT_FRAME = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


class Browser:
    def __init__(self, address: str) -> None:
        self.address = address

    def call(self, path: str, body: object = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.address + path, data, method=method)
        request.add_header("Content-Type", "application/json")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(request, timeout=120) as response:
                return json.load(response)["value"]
        except urllib.error.HTTPError as error:
            raise RuntimeError(json.load(error)["value"]["message"]) from None

    def settle(self) -> float:
        """Waits until the page is drawn. Gives the seconds since it began to load."""
        return float(self.call("/execute/async", {"script": AFTER_NEXT_FRAME, "args": []})) / 1000

    def open(self, page: Path, fragment: str = "") -> float:
        self.call("/url", {"url": "about:blank"})
        self.call("/url", {"url": page.as_uri() + fragment})
        return self.settle()

    def evaluate(self, expression: str, *arguments: object) -> Any:
        return self.call("/execute/sync", {"script": f"return {expression}", "args": arguments})

    def texts(self, selector: str) -> list[str]:
        script = "[...document.querySelectorAll(arguments[0])].map((found) => found.textContent)"
        return list(self.evaluate(script, selector))

    def act(self, selector: str, text: str, action: str, body: object) -> None:
        """Acts as a user would on the first element that has the text."""
        script = """[...document.querySelectorAll(arguments[0])]
                    .find((found) => found.textContent.includes(arguments[1]))"""
        found = self.evaluate(script, selector, text)
        if not found:
            raise RuntimeError(f"no {selector} has the text {text!r}")
        (reference,) = found.values()
        self.call(f"/element/{reference}/{action}", body)
        self.settle()

    def click(self, selector: str, text: str = "") -> None:
        self.act(selector, text, "click", {})

    def type(self, selector: str, keys: str) -> None:
        self.act(selector, "", "value", {"text": keys})

    def press(self, keys: str) -> None:
        """Types into whatever has the focus."""
        strokes = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self.call("/actions", {"actions": [{"type": "key", "id": "keys", "actions": strokes}]})
        self.settle()

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("/screenshot"))


@contextmanager
def session(command: Command, ready: str, wanted: object) -> Iterator[Browser]:
    """Starts a driver, which prints its port as the pattern `ready` says."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [*command, "--port=0"],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"TMPDIR": folder, "HOME": folder},
        ) as driver,
    ):
        try:
            said = (re.search(ready, line) for line in driver.stdout or ())
            address = f"http://127.0.0.1:{next(found for found in said if found)[1]}/session"
            opened = Browser(address).call("", {"capabilities": {"alwaysMatch": wanted}})
            browser = Browser(f"{address}/{opened['sessionId']}")
            try:
                browser.call("/window/rect", {"width": 1280, "height": 900})
                yield browser
            finally:
                browser.call("", method="DELETE")
        finally:
            driver.terminate()
            driver.wait()


def chromium() -> AbstractContextManager[Browser]:
    flags = [*FLAGS, "--no-sandbox"] if os.geteuid() == 0 else FLAGS
    wanted = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags}}
    return session(["chromedriver"], r"successfully on port (\d+)", wanted)


def firefox() -> AbstractContextManager[Browser]:
    """`make firefox` installs it."""
    binary = str(FIREFOX / "FirefoxApp" / "firefox")
    options = {"binary": binary, "args": ["-headless"], "prefs": FIREFOX_PREFERENCES}
    command: Command = [FIREFOX / "geckodriver", "--websocket-port=0"]
    return session(command, r"Listening on [\d.]+:(\d+)", {"moz:firefoxOptions": options})
