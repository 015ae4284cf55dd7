"""Headless Chromium, for the tests and the benchmark."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET) as browser,
    ):
        yield browser


def visit(page, url, view=""):
    """Returns once the view is drawn, charts included."""
    page.goto(url + view)
    return shown(page)


def shown(page):
    page.wait_for_function("() => document.querySelector('main').dataset.shown === location.hash")
    return page.locator("main")
