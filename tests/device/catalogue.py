"""`python -m tests.device.catalogue [LANGUAGE]...` brings the catalogues up to date, and starts any that are named."""

import ast
import sys
from itertools import chain
from typing import get_args

import polib

from device.codes import ALL_CODES
from device.languages import FOLDER, languages
from device.quality.messages import MESSAGES, SUMMARIES, TITLES
from device.workflow.menus import Reason
from models.assays.table import ASSAYS
from models.records.assay import Standard
from models.records.codes import FINDINGS


def english():
    """Every text that the display translates."""
    marked = [
        node.args[0].value
        for path in sorted((FOLDER.parent / "screens").glob("*.py"))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") in ("_", "later")
        and isinstance(node.args[0], ast.Constant)
    ]
    tables = chain(
        *FINDINGS.values(),
        *ALL_CODES.values(),
        TITLES,
        MESSAGES.values(),
        SUMMARIES.values(),
        get_args(Standard),
        (assay.title for assay in ASSAYS.values()),
        (reason.value for reason in Reason),
    )
    return list(dict.fromkeys([*marked, *tables]))


def update(language):
    path = FOLDER / f"{language}.po"
    old = polib.pofile(path) if path.exists() else polib.POFile()
    new = polib.POFile(wrapwidth=0)
    new.header = old.header
    new.metadata = {"Language": language, "Content-Type": "text/plain; charset=UTF-8"}
    new.extend(old.find(text) or polib.POEntry(msgid=text) for text in english())
    new.save(path)
    print(f"{path}: {len(new.untranslated_entries())} to translate")


if __name__ == "__main__":
    for name in dict.fromkeys([*languages()[1:], *sys.argv[1:]]):
        update(name)
