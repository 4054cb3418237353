"""The process in which sensor drivers run. `hw.isolation` starts it, and kills it when a call overruns."""

import fcntl
import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from hw.faults import Fault
from hw.sensors import Sensors


def _die_with_parent() -> None:
    """The kernel sends SIGIO when the parent's end of standard input closes. That ends even a hung C call."""
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


def serve(parent: Connection) -> None:
    sensors = Sensors()
    parent.send(None)  # ready
    for step in parent.recv():
        step()
    while True:
        call = parent.recv()
        try:
            parent.send(call(sensors))
        except Fault as fault:
            parent.send(fault)
        del call  # an emulated camera's scene is megabytes


if __name__ == "__main__":
    _die_with_parent()
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
