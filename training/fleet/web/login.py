"""Logging in, and the checks that every page request passes. A page is private unless it is listed here."""

import hashlib
import hmac
import re
from contextlib import suppress
from urllib.parse import urlencode

from flask import Flask, abort, g, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from models.errors import InputError
from training.fleet import users
from training.fleet.web.common import current_fleet
from training.fleet.web.throttle import WINDOW_S, Throttle

_WITHOUT_SESSION = ("static", "endpoint.exchange")
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
# A form's endpoint, and the page that shows it again with these fields filled in.
_FORM_PAGES = {
    "results.decide": "results.show",
    "results.told": "results.show",
    "results.settle_doubt": "results.show",
    "results.diagnose": "results.diagnosis_form",
}
_DRAFT = ("version", "choice", "other", "note", "diagnosis", "basis", "reason", "how")


def guard(app: Flask) -> None:
    throttle = Throttle()

    @app.before_request
    def check() -> Response | None:
        g.user = None
        if request.endpoint in _WITHOUT_SESSION:
            return None
        token = request.cookies.get(_cookie_name())
        g.user = token and users.session_user(current_fleet().database, token)
        # A visitor gets a token too, to which the login form is tied.
        g.token = token or users.new_token()
        g.form_token = hashlib.sha256(f"form {g.token}".encode()).hexdigest()
        is_form = request.method not in ("GET", "HEAD")
        # Another port of this host shares our cookies and could plant one, but the browser tells it apart.
        if is_form and request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            abort(403, "This form came from another site. Nothing was changed.")
        if request.endpoint == "log_in":
            return None
        if not g.user:
            back = _unsent_page() if is_form else request.full_path.rstrip("?")
            return redirect(
                url_for("log_in", next=back if back != "/" else None, unsent=1 if is_form else None), 303
            )
        if is_form and not _has_form_token():  # it may be from before a login in another tab
            if request.endpoint in _FORM_PAGES:
                return redirect(_unsent_page(), 303)
            abort(403, "This form has expired, and nothing was changed. Open the page again.")
        return None

    @app.route("/login", methods=["GET", "POST"])
    def log_in() -> ResponseReturnValue:
        onward = redirect(back if _OWN_PAGE.fullmatch(back := request.args.get("next", "/")) else "/", 303)
        if g.user:
            return onward
        if request.method != "POST" or not _has_form_token():
            problem = "The form had expired. Try again." if request.method == "POST" else None
            page = make_response(render_template("login.html", problem=problem), 403 if problem else 200)
            return _with_cookie(page, g.token)
        address, name = request.remote_addr or "", ""
        with suppress(InputError):
            name = users.user_key(request.form.get("name", ""))
        if not throttle.admit(address, name):
            problem = f"Too many attempts. Wait {WINDOW_S // 60} minutes."
            return render_template("login.html", problem=problem), 429
        token = users.log_in(current_fleet().database, name, request.form.get("password", ""))
        if token is None:
            app.logger.warning("A login from %s failed", address)
            return render_template("login.html", problem="The name or the password is wrong."), 403
        throttle.forgive(address, name)
        return _with_cookie(onward, token)

    @app.post("/logout")
    def log_out() -> Response:
        users.log_out(current_fleet().database, g.token)
        return redirect(url_for("log_in"), 303)


def _has_form_token() -> bool:
    return hmac.compare_digest(request.form.get("form_token", "").encode(), g.form_token.encode())


def _unsent_page() -> str:
    """Where a form that was not taken can be sent again, with nothing to retype."""
    if page := _FORM_PAGES.get(request.endpoint or ""):
        draft = {name: request.form[name] for name in _DRAFT if request.form.get(name)}
        return f"{url_for(page, **request.view_args or {})}?{urlencode(draft | {'unsent': '1'})}"
    return "/"


def _cookie_name() -> str:
    return f"{'__Host-' if request.is_secure else ''}breathprint-{current_fleet().id[:8]}"


def _with_cookie(response: Response, token: str) -> Response:
    response.set_cookie(_cookie_name(), token, httponly=True, samesite="Lax", secure=request.is_secure)
    return response
