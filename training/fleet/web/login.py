"""Logging in, and the checks that every page request passes. A page is private unless it is listed here."""

import hashlib
import hmac
from contextlib import suppress

from flask import Flask, abort, g, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from models.errors import InputError
from training.fleet import users
from training.fleet.web.common import current_fleet
from training.fleet.web.throttle import WINDOW_S, Throttle

_WITHOUT_SESSION = ("static", "endpoint.exchange")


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
        if not g.user and request.endpoint != "log_in":
            return redirect(url_for("log_in"), 303)
        if request.method not in ("GET", "HEAD") and not _comes_from_our_page():
            abort(403, "This form has expired, or came from another site. Open the page again.")
        return None

    @app.route("/login", methods=["GET", "POST"])
    def log_in() -> ResponseReturnValue:
        if request.method != "POST":
            return _with_cookie(make_response(render_template("login.html", problem=None)), g.token)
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
        return _with_cookie(redirect(url_for("listings.device_list"), 303), token)

    @app.post("/logout")
    def log_out() -> Response:
        users.log_out(current_fleet().database, g.token)
        return redirect(url_for("log_in"), 303)


def _comes_from_our_page() -> bool:
    # Another port of this host shares our cookies and could plant one, but the browser tells it apart.
    same_origin = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    return same_origin and hmac.compare_digest(
        request.form.get("form_token", "").encode(), g.form_token.encode()
    )


def _cookie_name() -> str:
    return f"{'__Host-' if request.is_secure else ''}breathprint-{current_fleet().id[:8]}"


def _with_cookie(response: Response, token: str) -> Response:
    response.set_cookie(_cookie_name(), token, httponly=True, samesite="Lax", secure=request.is_secure)
    return response
