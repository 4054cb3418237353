import html
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack
from datetime import timedelta
from importlib.metadata import version
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.fleet import npm
from tests.fleet.browser import chromium, log_in
from tests.fleet.postgresql import find_programs, postgresql
from tests.fleet.programme import PASSWORD, REFERRED, Programme, form_token, served, submit
from tests.fleet.sample_fleet import MARKUP, every_page, furnish
from training.fleet import users
from training.fleet.web import common
from training.fleet.web.throttle import WINDOW_S, Throttle


@pytest.fixture
def record(programme, device):
    identity = device.test("SECRET-SUBJECT", **REFERRED)
    programme.gather(device)
    return identity


@pytest.fixture(scope="module")
def browser():
    with chromium(shutil.which("chromium") or pytest.skip("chromium is not installed")) as launched:
        yield launched


def cells(page, table):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"#{table} tbody tr").all()]


def test_a_reviewer_in_a_real_browser(programme, browser):
    records = furnish(programme)
    with served(programme.path) as (url, _):
        page, requests, complaints = log_in(browser, url), [], []
        page.on("request", lambda request: requests.append(request.url))
        for trouble in ("console", "dialog", "pageerror"):
            page.on(trouble, lambda event: complaints.append(event))
        for path in filter(lambda path: "?" not in path, every_page(records)):
            assert page.goto(path).status == 200
            assert page.evaluate(
                "!document.scripts.length && [...document.images].every(i => i.naturalWidth)"
            )
        page.goto("/devices")
        north, south, spare = cells(page, "devices")
        assert "by stick" in north[1] and "due" in north[2] and "passed" in north[3]
        assert MARKUP in south[0] and "failed" in south[3] and "Illegal instruction" in south[4]
        assert spare[1] == "never" and north[5] == version("breathprint")
        page.get_by_role("link", name="North clinic").click()
        assert [page.locator(f"figure svg {mark}").count() for mark in ("circle", "[stroke-width]")] == [6, 1]
        page.get_by_role("link", name="Rates").click()
        page.wait_for_url("**/rates")
        rates = {row[0]: row[2:] for row in cells(page, "rates")}
        # L2 has 3 results, 2 referrals, an invalid test and a fault; L1's samples were only collected.
        assert rates == {
            MARKUP: ["0.0%", "100.0%", "0.0%", "–"],
            "L3": ["0.0%", "0.0%", "0.0%", "100.0%"],
            "L2": ["16.7%", "40.0%", "14.3%", "50.0%"],
            "L1": ["0.0%", "–", "0.0%", "–"],
        }

        page.goto("/review")
        assert [row[1] for row in cells(page, "results")] == ["K7M-29Q", "K7M-29Q", MARKUP]
        page.get_by_role("link", name="Open").first.click()
        page.wait_for_url(f"**/{records.spectrum}")
        assert page.locator("#similar strong").first.inner_text() == "advanced"
        assert "Bands" in page.locator("#reading").inner_text()
        assert page.locator("input:checked").count() == page.locator("[name=diagnosis]").count() == 0
        page.get_by_role("radio", name="advanced").check()
        page.get_by_role("button", name="Send the decision").click()
        page.get_by_role("link", name="Next in the queue").click()
        page.wait_for_url(f"**/{records.filter}")
        assert page.locator(".tiles td").count() == 36 and page.locator("#similar img").count() == 3
        page.get_by_role("link", name="Record a confirmed diagnosis").click()
        page.get_by_label("Diagnosis").fill("d2")
        assert page.locator("meter").count() == 0
        page.get_by_label("How it was confirmed").fill(MARKUP)
        page.get_by_role("button", name="Record the diagnosis").click()
        assert MARKUP in page.locator("#history").inner_text()

        page.get_by_label("Subject code").fill("k7m-29q")
        page.get_by_role("button", name="Find").click()
        page.wait_for_url("**/subject?*")
        assert [[row[7].partition("\n")[0], row[8]] for row in cells(page, "results")][-2:] == [
            ["D2 (confirmed)", "D2"],
            ["advanced", ""],
        ]
        assert complaints == [] and all(address.startswith(f"{url}/") for address in requests)

        assert records.north.sync(url)["decisions"] == 2
        page.get_by_role("button", name="Log out").click()
        page.wait_for_url("**/login")
        assert page.goto(f"/results/{records.spectrum}").url.startswith(f"{url}/login?next=")


@pytest.fixture
def tls(tmp_path):
    """The options of `serve`."""
    openssl = shutil.which("openssl") or pytest.skip("openssl is not installed")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=fleet"
    subprocess.run([openssl, *request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    return ["--cert", cert, "--key", key]


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    npm.install(folder := tmp_path_factory.mktemp("axe"), "axe-core@4.14.1")
    return (folder / "node_modules/axe-core/axe.min.js").read_text()


def assert_usable(page, axe):
    """Nothing is wider than the screen or cut off, and axe finds nothing serious."""
    beyond = (
        "[...document.querySelectorAll('body *')].filter(e => e.getBoundingClientRect().right > innerWidth)"
    )
    assert page.evaluate(f"{beyond}.map(e => e.outerHTML.slice(0, 80))") == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    page.evaluate(axe)
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(r => r.violations)")
    assert [
        (item["id"], item["nodes"][0]["html"]) for item in found if item["impact"] in ("serious", "critical")
    ] == []


@pytest.mark.parametrize(
    ("database", "width", "pages"), [("sqlite", 1280, ["/", "/devices"]), ("postgresql", 390, None)]
)
def test_two_reviewers_send_the_same_form_and_every_page_is_usable(
    tmp_path, quick, browser, tls, axe, database, width, pages
):
    with ExitStack() as stack:
        options = []
        if database == "postgresql":
            programs = find_programs() or pytest.skip("PostgreSQL is not installed")
            options = ["--database", stack.enter_context(postgresql(programs))[0]]
        programme = Programme(tmp_path, *options)
        records = furnish(programme)
        programme.do("user", "ann")
        url, _ = stack.enter_context(served(programme.path, *tls))
        first, second = log_in(browser, url), log_in(browser, url, "ann")
        assert [page.goto("/review/next").url for page in (first, second)] == [
            f"{url}/results/{record}" for record in (records.spectrum, records.filter)
        ]
        second.goto(first.url)
        assert "rev opened this test" in second.locator("#standing").inner_text()
        for page, choice in ((first, "advanced"), (second, "healthy")):
            page.set_viewport_size({"width": width, "height": 700})
            page.get_by_role("radio", name=choice).check()
            page.get_by_role("button", name="Send the decision").click()
        expect(first.get_by_role("status")).to_be_in_viewport(timeout=120_000)
        assert "Decision: advanced" in second.get_by_role("alert").inner_text()
        assert_usable(second, axe)
        assert [item["decision"] for item in programme.results() if item["decision"]] == ["advanced"]
        second.get_by_role("button", name="Replace the decision").click()
        assert "Your decision is recorded" in second.get_by_role("status").inner_text()
        assert [
            (item["decision"], item["decided_by"]) for item in programme.results() if item["decision"]
        ] == [("healthy", "ann")]
        for path in pages or every_page(records):
            if not re.search(
                "by=(site|device|lot)|show=(referred|collected)", path
            ):  # the same layouts again
                first.goto(path)
                assert_usable(first, axe)


def test_tls_serves_a_browser_and_a_device(programme, device, browser, tls):
    programme.do("user", "rev")
    model = programme.publish("one")
    device.test()
    with served(programme.path, *tls) as (url, _):
        address = ("127.0.0.1", int(url.rpartition(":")[2]))
        with ExitStack() as stalled:  # links that died before the handshake, each good for 30 s of waiting
            for _ in range(3):
                stalled.enter_context(socket.create_connection(address))
            outcome = device.sync(url)
        assert (url[:6], outcome["sent"], outcome["activated"]) == ("https:", 1, {"spectrum": model})
        (cookie,) = log_in(browser, url).context.cookies()
        assert cookie["secure"] and cookie["httpOnly"] and cookie["name"].startswith("__Host-")
    assert "matching pair" in programme.do("serve", "--port", "0", *tls[:2], status=2).stderr


def test_the_server_leaves_loopback_only_with_tls(programme, monkeypatch):
    monkeypatch.delattr(
        "training.fleet.web.server.Server"
    )  # so that nothing could listen even if the check failed
    for host in ("0.0.0.0", "::", "", "fleet.example"):
        assert "--cert" in programme.do("serve", "--host", host, status=2).stderr


def test_a_visitor_with_no_login_sees_and_changes_nothing(programme, record):
    programme.do("user", "rev")
    before = programme.dump()
    with programme.client() as client:
        form = {
            "form_token": form_token(client, "/login"),
            "other": "x",
            "diagnosis": "x",
            "basis": "x",
        }
        rules = [
            rule
            for rule in client.application.url_map.iter_rules()
            if rule.endpoint not in ("static", "log_in", "endpoint.exchange")
        ]
        assert len(rules) > 10
        for rule in rules:
            path = rule.rule.replace("<uuid:identity>", record) + "?code=SECRET-SUBJECT&name=Clinic"
            for method in rule.methods:
                response = client.open(path, method=method, data=form)
                assert (response.status_code, response.location[:6]) == (303, "/login")
        for name, password in (("rev", "wrong"), ("nobody", PASSWORD), ("\0", "")):
            assert submit(client, "/login", "/login", name=name, password=password).status_code == 403
        assert client.get("/static/../templates/base.html").status_code != 200
    assert programme.dump() == before


def test_a_form_from_another_site_changes_nothing(programme, record):
    with programme.client() as stranger, programme.client("rev") as client:
        before = programme.dump()
        form = {
            "other": "x",
            "diagnosis": "x",
            "basis": "x",
            "name": "rev",
            "password": PASSWORD,
        }
        for action in (f"/results/{record}/decision", f"/results/{record}/diagnosis", "/logout", "/login"):
            for token, site in (
                ("", None),
                ("é", None),
                (form_token(stranger, "/login"), None),
                (form_token(client, "/"), "cross-site"),
                (form_token(client, "/"), "same-site"),
            ):
                headers = {"Sec-Fetch-Site": site} if site else {}
                response = client.post(
                    action, data=form | {"form_token": token, "version": "0.0"}, headers=headers
                )
                assert response.status_code == 403 or (not site and "done=" not in response.location)
        assert programme.dump() == before
        for path in ("/", "/missing", f"/results/{record}/picture"):
            headers = client.get(path).headers
            assert (
                "default-src 'none'" in headers["Content-Security-Policy"]
                and headers["Cache-Control"] == "no-store"
            )


def test_a_session_ends_with_logout_a_new_password_removal_or_age(programme, monkeypatch):
    for end in (
        lambda client: submit(client, "/", "/logout"),
        lambda client: programme.do("user", "REV"),
        lambda client: programme.do("user", "rev", "--remove"),
    ):
        with programme.client("rev") as client:
            assert client.get("/").status_code == 200
            end(client)
            assert client.get("/").status_code == 303
    monkeypatch.setattr(users, "SESSION_LIFE", timedelta(seconds=-1))
    with programme.client("rev") as client:
        assert client.get("/").status_code == 303
    assert PASSWORD not in str(programme.dump())
    for password, cause in (("short", "at least"), (f"{PASSWORD}\udce9", "encoding")):
        assert cause in programme.do("user", "x", env={"BREATHPRINT_PASSWORD": password}, status=2).stderr


def test_guessing_is_throttled(programme):
    programme.do("user", "rev")
    with programme.client() as client:
        tried = [
            submit(client, "/login", "/login", name="rev", password=guess).status_code
            for guess in [*"abcde", PASSWORD]
        ]
    assert tried == [403] * 5 + [429]

    now = 0
    throttle = Throttle(lambda: now)
    assert sum(throttle.admit("a", f"name {number}") for number in range(99)) == 20
    assert sum(throttle.admit("b", "rev") for _ in range(99)) == 5 and throttle.admit("c", "rev")
    assert sum(throttle.admit(f"address {number}", "ann") for number in range(99)) == 50
    now += WINDOW_S + 1
    assert throttle.admit("b", "rev")


def test_a_form_with_a_mistake_records_nothing(programme, record):
    def post(form, **fields):
        return submit(client, "/", f"/results/{record}/{form}", **fields).status_code

    with programme.client("rev") as client:
        assert post("diagnosis", diagnosis="early", basis=" ") == post("decision") == 400
        assert post("decision", choice="early", other="benign") == post("decision", other="a\0") == 400
        assert post("diagnosis", retract="", reason=" ") == post("told", how="") == 400
        assert not programme.dump()["reviews"]


def test_lists_are_paged_without_gaps(programme, device, monkeypatch):
    monkeypatch.setattr(common, "PAGE_ROWS", 2)
    records = [device.test(MARKUP, **REFERRED) for _ in range(5)]
    programme.gather(device)
    with programme.client("rev") as client:
        for path in ("/review", f"/subject?code={quote(MARKUP)}", "/trail?name=Clinic"):
            seen = []
            while path:
                text = client.get(path).text
                seen += re.findall(r'href="/results/([^"]+)', text)
                path = (found := re.search(r'href="([^"]+)" rel="next"', text)) and html.unescape(found[1])
            assert sorted(seen) == sorted(records)
        for path in ("/review?page=-1", "/review?page=x", f"/review?page={10**30}"):
            assert client.get(path).status_code == 200
        for path in (
            "/rates?by=subject",
            "/performance?by=x",
            "/subject?code=a&site=%00",
            "/trail",
            "/trail?name=%00",
            "/subject?code=%00",
            "/results/x",
        ):
            assert client.get(path).status_code in (400, 404)
