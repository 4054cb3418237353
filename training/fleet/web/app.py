"""The WSGI application."""

from flask import Flask, Response, render_template
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from models.assays.table import ASSAYS
from models.errors import InputError
from models.io.console import printable
from training.fleet.db.database import DatabaseError
from training.fleet.folder import Fleet
from training.fleet.web import device_pages, endpoint, listings, login, result_pages, subject_pages
from training.fleet.web.claims import Claims
from training.fleet.web.common import FILTERS, code_title

MAX_FORM_BYTES = 64 << 10
_HEADERS = {
    # There are no scripts at all, so text that slipped through unescaped could still do nothing.
    "Content-Security-Policy": "default-src 'none'; img-src 'self'; style-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(fleet: Fleet) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=MAX_FORM_BYTES, FLEET=fleet, CLAIMS=Claims())
    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    # A device's free text may hold anything, even what UTF-8 cannot.
    app.jinja_env.finalize = lambda value: printable(value) if type(value) is str else value
    app.jinja_env.filters.update(FILTERS)
    app.jinja_env.globals.update(assays=ASSAYS, code_title=code_title)
    login.guard(app)
    for module in (endpoint, listings, device_pages, subject_pages, result_pages):
        app.register_blueprint(module.routes)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[str, int]:
        return render_template("error.html", title=error.name, message=error.description), error.code or 500

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> tuple[str, int]:
        return render_template("error.html", title="Nothing was changed", message=f"Go back: {error}."), 400

    @app.errorhandler(DatabaseError)
    def unavailable(error: DatabaseError) -> tuple[str, int]:
        app.logger.error("%s", error.message)
        message = "The database cannot be used just now. The server's log says why."
        return render_template("error.html", title="Try again later", message=message), 503

    return app
