"""Joining a fleet."""

import secrets
from contextlib import suppress
from dataclasses import replace

from device.state_folder import StateFolder, make_private_folder
from device.store import Store
from device.updates.notes import Notes, read_notes, write_notes
from models.errors import InputError
from models.protocol.enrolment import Enrolment, read_enrolment, write_enrolment
from models.records.details import Enrolled


def enrol(state: StateFolder, enrolment: Enrolment, *, leave: bool) -> None:
    """`leave` allows giving up another fleet, or another name in this one. Raises InputError."""
    with state.lock("sync", wait=True), Store(state) as store:
        with suppress(InputError):
            # The same file again must not change the key that the fleet knows, or wind back the release counter.
            if read_membership(state).join_key == enrolment.join_key:
                return
        if state.is_enrolled and not leave:
            known = read_enrolment(state.enrolment)
            if known.device != enrolment.device:
                raise InputError(
                    f"{state.path} is already enrolled as {known.name}; --replace gives that up, "
                    "and sends its unsent results to the new fleet"
                )
            if (known.root_version, known.serial) > (enrolment.root_version, enrolment.serial):
                raise InputError(
                    "this file is older than the device's enrolment; have a new one written, "
                    "or give --replace if the fleet was restored from a backup"
                )
        make_private_folder(state.fleet)
        write_notes(state, Notes(number=read_notes(state).number))
        write_enrolment(state.enrolment, replace(enrolment, device_key=secrets.token_hex(32)))
        store.append(Enrolled(fleet=enrolment.fleet, name=enrolment.name))


def read_membership(state: StateFolder) -> Enrolment:
    if state.is_enrolled and (enrolment := read_enrolment(state.enrolment)).device_key:
        return enrolment
    raise InputError(f"{state.path} is in no fleet; join one with `breathprint enrol`", "not_enrolled")


def has_address(state: StateFolder) -> bool:
    """Whether there is a server to poll."""
    with suppress(InputError):
        return bool(read_membership(state).url or read_notes(state).url)
    return False
