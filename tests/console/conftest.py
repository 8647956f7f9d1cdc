import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Install chromium to test the console.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def new_page(browser, closed_after):
    """Each page has cookies of its own, as another person's has."""

    def make():
        context = closed_after(browser.new_context())
        context.set_default_timeout(10_000)
        return context.new_page()

    return make


@pytest.fixture
def page(new_page):
    return new_page()
