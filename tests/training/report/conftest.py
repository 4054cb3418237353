import shutil

import pytest


@pytest.fixture(scope="module")
def open_report():
    """Opens a file in Chromium with no network, and checks that the page asks for nothing else."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        context = browser.new_context(offline=True)

        def open_file(path):
            page, requests, complaints = context.new_page(), [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: complaints.append(message.text))
            page.goto(path.as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            assert complaints == []
            return page

        yield open_file
        browser.close()
