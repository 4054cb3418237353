"""Python objects over the socket between the daemon and its sensor process."""

import pickle
import socket
from typing import Any


def send(link: socket.socket, message: object) -> None:
    with link.makefile("wb") as stream:
        pickle.dump(message, stream, protocol=5)  # which streams an array without copying it


def receive(link: socket.socket) -> Any:
    """Raises EOFError once the other end has gone. Ends take turns, so reading ahead takes no later message."""
    with link.makefile("rb") as stream:
        try:
            return pickle.load(stream)
        except pickle.UnpicklingError as error:
            raise EOFError("the message was cut short") from error
