"""A sync with the fleet's server."""

import http.client
import ssl
from collections.abc import Iterator
from contextlib import closing
from urllib.parse import urlsplit

from device.errors import DeviceError
from device.sync.session import Session, time_of
from models.protocol.messages import FetchRequest, SyncReply
from models.protocol.packets import (
    CHUNK_BYTES,
    ENDPOINT,
    MAX_PACKET_BYTES,
    TO_DEVICE,
    TO_FLEET,
    Opened,
    PacketError,
)

TIMEOUT_S = 60  # with no progress
_PIECE_BYTES = 64 << 10
_MAX_ROUNDS = 20  # decisions come a few hundred to a reply


def sync_with_server(session: Session, url: str, *, everything: bool) -> None:
    """Raises DeviceError if the fleet cannot be reached. What it had acknowledged by then stays sent."""
    with closing(_Server(session, url)) as server:
        reply = server.send(everything)
        if url != (session.notes.url or session.enrolment.url):
            session.notes.url = url
        # The reply is fresh, so the fleet's clock judges what has expired, whatever the device's says.
        if session.updates.are_due(reply.serial):
            session.update(server.read_file, time_of(reply))
        session.take_time(time_of(reply))
        for _ in range(_MAX_ROUNDS):  # tells the fleet what became of its update and decisions
            if not session.store.unsent(limit=1):
                break
            server.send(everything=False)


class _Server:
    def __init__(self, session: Session, url: str) -> None:
        self._session, self._url = session, url
        parts = urlsplit(url)
        self._path = parts.path + ENDPOINT
        self._connection: http.client.HTTPConnection
        if parts.scheme == "https":
            # The seals prove who is at each end and hide what is said. A certificate would add nothing to that,
            # and cannot be checked on a clock that says 1970.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            self._connection = http.client.HTTPSConnection(parts.netloc, timeout=TIMEOUT_S, context=context)
        else:
            self._connection = http.client.HTTPConnection(parts.netloc, timeout=TIMEOUT_S)

    def close(self) -> None:
        self._connection.close()

    def send(self, everything: bool) -> SyncReply:
        """Sends what is unsent, and returns the last reply."""
        for packet, _ in self._session.requests(everything=everything):
            reply = SyncReply.from_json(self._exchange(packet).message)
            self._session.take_reply(reply)
            del packet  # it may hold a large photo, and so may the next
        return reply

    def read_file(self, name: str, start: int) -> Iterator[bytes]:
        offset = start
        while (offset - start) % CHUNK_BYTES == 0:
            packet = self._session.channel.seal(TO_FLEET, FetchRequest(name=name, offset=offset).to_json())
            attachments = self._exchange(packet).attachments
            if not attachments:
                raise FileNotFoundError(name)
            if not attachments[0]:
                return
            yield attachments[0]
            offset += len(attachments[0])

    def _exchange(self, packet: bytes) -> Opened:
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(len(packet))}
        # In pieces, since the timeout covers each whole send, and a link may be very slow.
        pieces = (packet[at : at + _PIECE_BYTES] for at in range(0, len(packet), _PIECE_BYTES))
        try:
            self._connection.request("POST", self._path, pieces, headers)
            with self._connection.getresponse() as response:
                reply = response.read(MAX_PACKET_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise self._failure(f"the connection failed ({error})") from error
        finally:
            self._connection.close()  # the server would drop it anyway during a self-test
        if response.status == http.client.FORBIDDEN:
            raise self._failure(
                "the server refuses this device, which may be revoked or replaced; its log says why"
            )
        if response.status != http.client.OK:
            raise self._failure(f"the server answered {response.status} {response.reason}")
        try:
            return self._session.channel.open(TO_DEVICE, reply, answering=packet)
        except PacketError as error:
            raise self._failure(f"the answer is not the fleet's ({error})") from error

    def _failure(self, cause: str) -> DeviceError:
        return DeviceError(f"{self._url}: {cause}. Nothing is lost; try again later", "sync_failed")
