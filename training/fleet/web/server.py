"""Serving the application with cheroot."""

import ipaddress
import signal
import socket
import ssl
import threading
from collections.abc import Callable
from pathlib import Path

from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server

from models.errors import InputError
from models.protocol.packets import MAX_PACKET_BYTES
from training.fleet.folder import Fleet
from training.fleet.web.app import create_app

THREADS = 32  # a device on a slow link holds one for as long as it takes
TIMEOUT_S = 30  # of silence on a connection


class _TlsAdapter(BuiltinSSLAdapter):
    """cheroot shakes hands on the thread that accepts, where one link that stalls would hold up everyone."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


class _TlsConnection(HTTPConnection):
    def communicate(self) -> bool:
        try:
            self.socket.do_handshake()  # does nothing once it is done
        except OSError:
            return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]


def serve(
    fleet: Fleet, host: str, port: int, cert: Path | None, key: Path | None, on_ready: Callable[[str], None]
) -> None:
    """Runs until SIGTERM or SIGINT. `on_ready` is given the server's URL."""
    if not cert and not _is_loopback(host):
        raise InputError(
            f"{host} can be reached from other machines, so passwords need TLS: give --cert and --key"
        )
    fleet.keys.exchange_keys()  # fails now, not at the first device
    server = Server(
        (host, port), create_app(fleet), THREADS, "breathprint", request_queue_size=256, timeout=TIMEOUT_S
    )
    server.max_request_header_size, server.max_request_body_size = 32 << 10, MAX_PACKET_BYTES
    if cert:
        try:
            server.ssl_adapter, server.ConnectionClass = (
                _TlsAdapter(str(cert), str(key or cert)),
                _TlsConnection,
            )
        except ssl.SSLError as error:
            raise InputError(
                f"{cert}: it and its key must be a matching pair of PEM files ({error})"
            ) from error
    try:
        server.prepare()
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port} ({error})") from error
    stopping = threading.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop_signal, lambda *_: stopping.set())
    worker = threading.Thread(target=server.serve)
    worker.start()
    try:
        on_ready(
            f"{'https' if cert else 'http'}://{f'[{host}]' if ':' in host else host}:{server.bind_addr[1]}"
        )
        while not stopping.wait(1):
            if not worker.is_alive():
                raise OSError("the server stopped by itself")
    finally:
        server.stop()
        worker.join()


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
