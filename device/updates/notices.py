"""What the privileged steps have to tell the operator. The daemon shows it when it starts."""

from pathlib import Path
from typing import Literal, NamedTuple, get_args

from models.io.files import write_atomically

FOLDER = Path("/run/breathprint-notices")  # only root writes here, and a restart empties it
NoticeCode = Literal["config_refused", "enrolment_refused", "update_failed"]


class Notice(NamedTuple):
    code: NoticeCode
    message: str


def read_notices() -> list[Notice]:
    codes = [code for code in get_args(NoticeCode) if (FOLDER / code).exists()]
    return [Notice(code, (FOLDER / code).read_text(encoding="utf-8")) for code in codes]


def post_notice(code: NoticeCode, message: str) -> None:
    FOLDER.mkdir(exist_ok=True)
    write_atomically(FOLDER / code, message.encode(errors="replace"), 0o644)


def clear_notice(code: NoticeCode) -> None:
    (FOLDER / code).unlink(missing_ok=True)
