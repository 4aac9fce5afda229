import shutil

import pytest

from tests.web.site import Site


@pytest.fixture
def site(embedded):
    return Site(embedded)


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "Install Debian's package chromium."
    with sync_playwright() as playwright:
        # No name resolves, so the browser can reach nothing but loopback.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback, "--no-proxy-server"])
