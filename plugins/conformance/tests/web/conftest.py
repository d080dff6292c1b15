"""A browser, and a page in it that may neither fail, nor break its policy, nor load anything but itself."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from plugins.conformance.tests.web.browsing import DOWNLOADS, FLAGS
from tests.support import program

expect.set_options(timeout=60_000)

# Playwright switches off updates and reports. These are the background requests that it leaves on.
QUIET_FIREFOX = {
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    "toolkit.telemetry.server": "",
    "app.normandy.enabled": False,
    "browser.topsites.contile.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "toolkit.telemetry.unified": False,
}


# No wider than a module: while Playwright runs, no other event loop can in this thread.
@pytest.fixture(scope="module")
def browser():
    """Chromium; or with `FIREFOX`, the program of that name, as its makers build it."""
    path = program(os.environ.get("FIREFOX") or "chromium")
    with sync_playwright() as playwright:
        if os.environ.get("FIREFOX"):
            DOWNLOADS.mkdir()
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=path,
                downloads_path=DOWNLOADS,
                firefox_user_prefs=QUIET_FIREFOX,
                env=os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},  # Else it ignores `services.settings.server`.
            )
            shutil.rmtree(DOWNLOADS)
        else:
            yield playwright.chromium.launch(executable_path=path, args=FLAGS)


def is_the_page(request):
    """Firefox counts the page's socket as a request."""
    return request.is_navigation_request() or "/conformance/socket?" in request.url


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        context.set_default_timeout(60_000)
        page, trouble = context.new_page(), []
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: is_the_page(request) or trouble.append(request.url))
        yield page
    assert trouble == []
