"""The one address that devices use. Everything in and out is a sealed packet."""

from contextlib import suppress

from flask import Blueprint, Response, current_app, request

from models.protocol.messages import FetchRequest
from models.protocol.packets import (
    CHUNK_BYTES,
    ENDPOINT,
    HEADER_BYTES,
    MAX_PACKET_BYTES,
    TO_DEVICE,
    TO_FLEET,
    Opened,
    PacketError,
)
from training.fleet.releases.repository import FILE_NAME
from training.fleet.sync.intake import identify, receive
from training.fleet.sync.replies import write_reply
from training.fleet.web.common import current_fleet

routes = Blueprint("endpoint", __name__)


@routes.post(ENDPOINT)
def exchange() -> Response:
    fleet = current_fleet()
    request.max_content_length = MAX_PACKET_BYTES
    try:
        # A stranger is turned away by the header, before the rest takes any memory.
        header = request.stream.read(HEADER_BYTES)
        caller = identify(fleet, header)
        packet = header + request.stream.read()
        opened = caller.channel.open(TO_FLEET, packet)
        if opened.message.get("kind") == "fetch":
            message, attachments = {}, _read_chunk(opened)
        else:
            received = receive(fleet, caller, opened, "network")
            message, attachments = write_reply(fleet, caller.device.number, received.request).to_json(), []
    except PacketError as error:
        current_app.logger.warning("Refused a packet from %s: %s", request.remote_addr, error)
        while request.stream.read(1 << 16):  # or the sender would see a broken connection, not the refusal
            pass
        return Response(status=403)
    reply = caller.channel.seal(TO_DEVICE, message, attachments, answering=packet)
    return Response(reply, content_type="application/octet-stream")


def _read_chunk(opened: Opened) -> list[bytes]:
    """Empty if there is no such file."""
    try:
        fetch = FetchRequest.from_json(opened.message)
    except ValueError as error:
        raise PacketError(f"its fetch request is malformed ({error})", "damaged") from error
    if not FILE_NAME.fullmatch(fetch.name) or fetch.offset >= 1 << 31:
        raise PacketError("it asks for something outside the repository", "damaged")
    with suppress(FileNotFoundError), (current_fleet().repository / fetch.name).open("rb") as stream:
        stream.seek(fetch.offset)
        return [stream.read(CHUNK_BYTES)]
    return []
