import os

import pytest

from tests.support import SMALL
from tests.widgets import browsing


@pytest.fixture(scope="package")
def browser():
    """It ends with this package, because Playwright keeps an event loop running that other tests must not meet."""
    if not browsing.chromium():
        reason = "No Chromium was found. Install it, or name it in AXON_CHROMIUM."
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    with browsing.open_browser() as opened:
        yield opened


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    with browsing.open_lab(browser, tmp_path_factory.mktemp("lab"), AXON_MODEL=SMALL) as opened:
        yield opened


@pytest.fixture
def lab(server):
    server.errors.clear()
    server.page.set_viewport_size({"width": 1400, "height": 1200})
    server.page.evaluate("jupyterapp.shell.collapseLeft()")
    yield server
    errors = [error for error in server.errors if "blob:" in error]  # the widget's module is loaded from a blob
    server.close()
    assert not errors


@pytest.fixture
def visit(browser):
    """Opens an exported page, offline. The test fails if the page throws or asks for anything."""
    context, problems = browser.new_context(offline=True, viewport={"width": 1300, "height": 800}), []
    page = context.new_page()
    page.set_default_timeout(browsing.PATIENCE)
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))

    def go(path):
        page.goto(path.as_uri())
        page.locator(".axon").wait_for()
        return page

    yield go
    context.close()
    assert not problems
