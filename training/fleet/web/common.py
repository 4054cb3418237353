"""What the pages share: the fleet, what the user may see, paging, and how values are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from flask import current_app, g, request, url_for
from sqlalchemy import ColumnElement, Connection, Select, true

from models.io.console import show_probability
from models.records.codes import SAMPLE_CODES
from training.fleet.db.rows import R, fetch, listed_results
from training.fleet.db.schema import results
from training.fleet.event_text import event_summary
from training.fleet.folder import Fleet

PAGE_ROWS = 50
_MAX_PAGE = 1_000_000

T = TypeVar("T")


def current_fleet() -> Fleet:
    fleet: Fleet = current_app.config["FLEET"]
    return fleet


def visible(site: ColumnElement[Any] = results.c.site) -> ColumnElement[bool]:
    """Every query for a page has this condition."""
    return true() if g.user.sites is None else site.in_(g.user.sites)


def visible_results() -> Select[Any]:
    return listed_results().where(visible())


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    number: int
    has_next: bool

    def link(self, step: int) -> str:
        kept = {
            name: request.args[name]
            for name in ("show", "by", "code", "site", "name")
            if name in request.args
        }
        return url_for(request.endpoint or "", **kept, page=self.number + step)  # type: ignore[arg-type]


def limit_to_page(query: Select[Any]) -> Select[Any]:
    """One row more than a page holds, to tell whether another follows."""
    return query.offset((_page_number() - 1) * PAGE_ROWS).limit(PAGE_ROWS + 1)


def as_page(rows: Sequence[T]) -> Page[T]:
    return Page(rows[:PAGE_ROWS], _page_number(), len(rows) > PAGE_ROWS)


def fetch_page(connection: Connection, query: Select[Any], kind: type[R]) -> Page[R]:
    return as_page(fetch(connection, limit_to_page(query), kind))


def code_title(code: str) -> str:
    return SAMPLE_CODES[code][0] if code in SAMPLE_CODES else code.replace("_", " ").capitalize()


def _page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), _MAX_PAGE)


FILTERS = {
    "probability": show_probability,
    "minute": lambda time: time[:16].replace("T", " "),
    "share": lambda part, whole: f"{part / whole:.1%}" if whole else "–",
    "percent": lambda share: f"{share if share == 1 else min(share, 0.999):.1%}".replace(".0%", "%"),
    "thousands": "{:,}".format,
    "summary": lambda event: event_summary(event.kind, event.details),
}
