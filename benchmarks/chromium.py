"""Reports, opened from a file in a headless Chromium."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

LAPTOP = {"width": 1280, "height": 800}
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def why_not() -> str:
    """What is missing, if anything."""
    if not shutil.which("chromium"):
        return "there is no chromium on the PATH"
    return "" if find_spec("playwright") else "playwright is not installed"


@contextmanager
def chromium() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)


@contextmanager
def opened(browser: Any, path: Path) -> Iterator[Any]:
    """The page, once it is usable. Any console message, dialog or request is an error."""
    page, address, faults = browser.new_page(viewport=LAPTOP, offline=True), path.as_uri(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == address or faults.append(request.url))
    try:
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        painted(page)
        yield page
    finally:
        page.close()
        if faults:
            raise AssertionError(faults)


def painted(page: Any) -> None:
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
