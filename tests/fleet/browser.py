"""The fleet's pages in Chromium."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.fleet.programme import PASSWORD


@contextmanager
def chromium(program):
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=program, args=options)
        yield browser
        browser.close()


def log_in(browser, url, name="Rev"):
    page = browser.new_context(base_url=url, ignore_https_errors=True).new_page()
    page.set_default_timeout(120_000)
    page.goto("/review")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("heading", name="Review").wait_for()
    return page
