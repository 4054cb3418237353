"""The emulated device's front panel: one page, on loopback, for this machine's own browser."""

import socketserver
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from device.daemon.control_server import CLIENT_TIMEOUT_S, MAX_REQUEST_BYTES, Ask, answer
from device.requests import AnyRequest, EmulatorRequest
from models.errors import InputError
from models.records.message import Message

LOOPBACK = "127.0.0.1"
_FILES = {
    "/": ("index.html", "text/html"),
    "/panel.css": ("panel.css", "text/css"),
    "/panel.js": ("panel.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Panel(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int, ask: Ask) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self._ask = ask
        port = self.server_address[1]
        self.url = f"http://{LOOPBACK}:{port}/"
        self.hosts = {f"{LOOPBACK}:{port}", f"localhost:{port}"}

    def ask(self, request: AnyRequest) -> Message:
        if not isinstance(request, EmulatorRequest):
            raise InputError("the panel has no such control")
        return self._ask(request)


def open_panel(port: int, ask: Ask) -> Panel:
    """On any free port if that one is taken."""
    try:
        return Panel(port, ask)
    except OSError:
        return Panel(0, ask)


class _Handler(BaseHTTPRequestHandler):
    timeout = CLIENT_TIMEOUT_S
    server: Panel

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def do_GET(self) -> None:
        if self.headers["Host"] not in self.server.hosts:  # another site's name, pointed at this machine
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path in _FILES:
            name, kind = _FILES[self.path]
            self._send((Path(__file__).parent / name).read_bytes(), kind)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        host, length = self.headers["Host"], self.headers.get("Content-Length", "")
        if host not in self.server.hosts or self.headers["Origin"] != f"http://{host}":
            self.send_error(HTTPStatus.FORBIDDEN)
        elif not (length.isdecimal() and len(length) < 9 and int(length) <= MAX_REQUEST_BYTES):
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._send(answer(self.server.ask, self.rfile.read(int(length))), "application/json")

    def log_message(self, *_: object) -> None:
        """The page polls, which would flood the log."""

    def _send(self, body: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in (
            _HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
