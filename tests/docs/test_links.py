"""Every link, picture and anchor in the manual leads somewhere, and the README lists every page."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """As GitHub names them: a repeated heading gets -1, -2 and so on."""
    found, seen = set(), Counter()
    for before, token in zip(tokens(page), tokens(page)[1:], strict=False):
        if before.type == "heading_open":
            text = "".join(child.content for child in token.children)
            name = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            found.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return found


def links(page):
    """The file and the anchor of each link that stays inside the checkout."""
    for child in (child for token in tokens(page) for child in token.children or ()):
        if child.type in ("link_open", "image"):
            url = urlsplit(child.attrs["src" if child.type == "image" else "href"])
            if not url.scheme:
                yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def broken_links(page):
    return [
        f"{file.name}#{anchor}".rstrip("#")
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `--json` keys\n[a](#the---json-keys) [b](page.md#keys) ![c](no.png) `[d](code)`")
    assert broken_links(page) == ["page.md#keys", "no.png"]


def test_the_readme_lists_every_page():
    pages = {file for file in (CHECKOUT / "docs").iterdir() if file.is_file()}
    assert pages - {file for file, _ in links(CHECKOUT / "README.md")} == set()
