"""The front panel in a real browser. With PANEL_PICTURE set to a file, this also takes the README's picture."""

import os
import re
import shutil
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.device.running import DEADLINE_S

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def new_daemon(start_daemon):
    return start_daemon()


@pytest.fixture
def page(new_daemon):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.set_default_timeout(DEADLINE_S * 1000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.set_viewport_size({"width": 820, "height": 530})
        page.goto(new_daemon.ask("status")["panel"])
        yield page
        assert errors == []


def test_a_test_a_fault_and_a_retry_in_the_browser(new_daemon, page):
    def see(text):
        expect(page.locator("#display")).to_have_attribute("alt", re.compile(text), timeout=DEADLINE_S * 1000)

    def press(*names):
        for name in names:
            page.get_by_role("button", name=name, exact=True).click()

    see("> New test")
    for code, keys in (
        ("OP-7", "Down Down Right"),
        ("S-0142", "Down Right"),
        ("(17)491231(10)<b>C1", "Right"),
    ):
        page.get_by_label("Barcode").fill(code)
        page.keyboard.press("Enter")
        for key in keys.split():
            page.keyboard.press(f"Arrow{key}")
    see("Load the chip")
    page.get_by_label("Fault").select_option("lid_open")
    press("Select")
    see("Lid is open")
    expect(page.get_by_label("Fault")).to_have_value("none")
    page.get_by_label("Next spectrum").select_option(label="early.csv")
    press("Back", "Select")
    see("Result S-0142\nPositive")
    assert [(record["code"], record["lot"]) for record in new_daemon.records()] == [
        ("lid_open", "<b>C1"),
        (None, "<b>C1"),
    ]
    assert page.locator("#display").evaluate("image => image.decode().then(() => image.naturalWidth)") == 240
    if picture := os.environ.get("PANEL_PICTURE"):
        page.screenshot(path=picture)


def test_the_panel_listens_on_loopback_alone(daemon):
    assert {link.laddr.ip for link in psutil.Process(daemon.process.pid).net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("GET", {"Host": "other.example"}),
        ("POST", {"Host": "other.example", "Origin": "http://other.example"}),
        ("POST", {"Origin": "http://other.example"}),
        ("POST", {"Origin": "null"}),
        ("POST", {}),
    ],
)
def test_another_sites_page_can_neither_see_nor_press(daemon, method, headers):
    before = daemon.ask("screen")
    connection = HTTPConnection(urlsplit(daemon.ask("status")["panel"]).netloc, timeout=DEADLINE_S)
    connection.request(
        method, "/", '{"command": "press", "button": "next"}' if method == "POST" else None, headers
    )
    assert connection.getresponse().status == 403
    connection.close()
    assert daemon.ask("screen") == before
