"""The process in which sensor drivers run. `hw.isolation` starts it, and kills it when a call overruns."""

import fcntl
import os
import socket
import sys
from contextlib import suppress

from hw.faults import Fault
from hw.messages import receive, send
from hw.sensors import Sensors


def _die_with_parent() -> None:
    """The kernel sends SIGIO when the parent's end of standard input closes. That ends even a hung C call."""
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


def serve(parent: socket.socket) -> None:
    sensors = Sensors()
    for step in receive(parent):
        step()
    send(parent, None)  # ready
    while True:
        try:  # nothing is kept in a variable, since a photo is megabytes
            send(parent, receive(parent)(sensors))
        except Fault as fault:
            send(parent, fault)


if __name__ == "__main__":
    _die_with_parent()
    with suppress(EOFError, ConnectionError):
        serve(socket.socket(fileno=int(sys.argv[1])))
