"""The daemon's end of the control socket."""

import json
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from device.control import PROTOCOL, socket_address
from device.errors import DeviceError
from device.requests import AnyRequest
from device.state_folder import PRIVATE_FILE, StateFolder
from models.errors import InputError
from models.records.message import Message

MAX_REQUEST_BYTES = 1 << 16
CLIENT_TIMEOUT_S = 10

Ask = Callable[[AnyRequest], Message]


def answer(ask: Ask, line: bytes) -> bytes:
    """What goes back for one request, good or bad."""
    try:
        return json.dumps({"reply": ask(_read_request(line)).to_json()}).encode()
    except (InputError, DeviceError) as error:
        bad_input = isinstance(error, InputError)
        return json.dumps({"error": str(error), "code": error.code, "bad_input": bad_input}).encode()


def _read_request(line: bytes) -> AnyRequest:
    try:
        content = json.loads(line)
        if isinstance(content, dict) and content.get("protocol", PROTOCOL) != PROTOCOL:
            raise DeviceError("the daemon is another version of Breathprint; restart it", "protocol")
        request: AnyRequest = msgspec.convert(content, AnyRequest)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"a request is one JSON object with a command, in under {MAX_REQUEST_BYTES} bytes: {error}"
        ) from None
    return request


@contextmanager
def serving(server: socketserver.TCPServer) -> Iterator[None]:
    """Serves on a thread that sleeps until a client comes, where `serve_forever` would wake twice a second."""
    stopping = threading.Event()

    def serve() -> None:
        while not stopping.is_set():
            server.handle_request()

    thread = threading.Thread(target=serve, name="server", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        with suppress(OSError):
            server.socket.shutdown(socket.SHUT_RDWR)  # wakes the thread
        thread.join(1)
        server.server_close()


class ControlServer(socketserver.ThreadingUnixStreamServer):
    """Listens from the moment it is made, so that clients of a starting daemon wait instead of failing."""

    request_queue_size = 64
    ask: Ask

    def __init__(self, state: StateFolder) -> None:
        state.socket.unlink(missing_ok=True)  # a killed daemon's; the caller holds the lock
        with socket_address(state) as address:
            super().__init__(address, _Handler)
        state.socket.chmod(PRIVATE_FILE)


class _Handler(socketserver.StreamRequestHandler):
    timeout = CLIENT_TIMEOUT_S
    server: ControlServer

    def handle(self) -> None:
        with suppress(OSError):  # the client has gone; its test still ends in the store
            self.wfile.write(answer(self.server.ask, self.rfile.readline(MAX_REQUEST_BYTES)) + b"\n")
