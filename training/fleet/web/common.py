"""What the pages share: the fleet, paging, and how values are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flask import current_app, request, url_for
from sqlalchemy import Connection, Select

from models.io.console import show_probability
from training.fleet.event_text import event_summary
from training.fleet.folder import Fleet

PAGE_ROWS = 50
_MAX_PAGE = 1_000_000


def current_fleet() -> Fleet:
    fleet: Fleet = current_app.config["FLEET"]
    return fleet


@dataclass(frozen=True)
class Page:
    rows: Sequence[Any]
    number: int
    has_next: bool

    def link(self, step: int) -> str:
        kept = {name: request.args[name] for name in ("show", "by", "code", "name") if name in request.args}
        return url_for(request.endpoint or "", **kept, page=self.number + step)  # type: ignore[arg-type]


def limit_to_page(query: Select[Any]) -> Select[Any]:
    """One row more than a page holds, to tell whether another follows."""
    return query.offset((_page_number() - 1) * PAGE_ROWS).limit(PAGE_ROWS + 1)


def as_page(rows: Sequence[Any]) -> Page:
    return Page(rows[:PAGE_ROWS], _page_number(), len(rows) > PAGE_ROWS)


def fetch_page(connection: Connection, query: Select[Any]) -> Page:
    return as_page(connection.execute(limit_to_page(query)).all())


def _page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), _MAX_PAGE)


FILTERS = {
    "probability": show_probability,
    "minute": lambda time: time[:16].replace("T", " "),
    "share": lambda part, whole: f"{part / whole:.1%}" if whole else "–",
    "thousands": "{:,}".format,
    "summary": event_summary,
}
