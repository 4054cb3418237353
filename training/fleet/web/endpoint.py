"""The one address that devices use. Everything in and out is a sealed packet."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, Response, current_app, request

from models.protocol.packets import (
    CHUNK_BYTES,
    ENDPOINT,
    HEADER_BYTES,
    MAX_PACKET_BYTES,
    TO_DEVICE,
    TO_FLEET,
    PacketError,
)
from training.fleet.releases.repository import FILE_NAME
from training.fleet.sync.intake import identify, receive, write_letter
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
            letter, attachments = {}, _read_chunk(opened.message)
        else:
            received = receive(fleet, caller, opened, "network")
            letter, attachments = write_letter(fleet, caller.device.number, received.stored), []
    except PacketError as error:
        current_app.logger.warning("Refused a packet from %s: %s", request.remote_addr, error)
        while request.stream.read(1 << 16):  # or the sender would see a broken connection, not the refusal
            pass
        return Response(status=403)
    reply = caller.channel.seal(TO_DEVICE, letter, attachments, answering=packet)
    return Response(reply, content_type="application/octet-stream")


def _read_chunk(message: dict[str, Any]) -> list[bytes]:
    """Empty if there is no such file."""
    name, offset = message.get("name"), message.get("offset")
    if not (
        isinstance(name, str) and FILE_NAME.fullmatch(name) and type(offset) is int and 0 <= offset < 1 << 31
    ):
        raise PacketError("it asks for something outside the repository", "damaged")
    with suppress(FileNotFoundError), (current_fleet().repository / name).open("rb") as stream:
        stream.seek(offset)
        return [stream.read(CHUNK_BYTES)]
    return []
