"""Who each sample of a cohort belongs to, as the user has stated it."""

from collections import Counter
from dataclasses import replace

from models.io.readers.options import ReadOptions
from models.records.identity import code_key, fold
from models.records.samples import Entry


def assign_subjects(entries: list[Entry], options: ReadOptions) -> tuple[list[Entry], list[str]]:
    """(the entries, with the subjects that the options give them; notes)."""
    notes = []
    if options.rows_are_subjects and any("subject" not in entry.columns for entry in entries):
        # A file is one subject, unless it is the whole cohort, or the layout makes it a whole class.
        files = Counter(label for label, _ in {(one.columns.get("label"), one.origin) for one in entries})
        is_one_file = len({one.origin for one in entries}) == 1
        if (options.layout or is_one_file) and set(files.values()) == {1} and len(files) > 1:
            notes.append("Each class is in one file, so each spectrum in it was taken for another subject.")
            entries = [replace(one, origin=one.source) for one in entries]
        entries = [replace(one, columns={"subject": one.origin, **one.columns}) for one in entries]
    written = {(one.columns.get("subject"), one.columns.get("label")) for one in entries}
    pairs = {(code_key(code), fold(label)) for code, label in written if code and label}
    if shared := sorted(code for code, count in Counter(code for code, _ in pairs).items() if count > 1):
        if options.subjects_by_class:
            return list(map(_named_by_class, entries)), notes
        notes.append(
            f"Subject codes that appear in several classes were each taken as one subject: {len(shared)}, "
            f"such as {shared[0]!r}. If these are days, sites or classes and not people, say where the subject is "
            "with --layout or --subject-column. If the codes start again in each class, give --subjects-by-class."
        )
    return entries, notes


def _named_by_class(entry: Entry) -> Entry:
    code, label = entry.columns.get("subject"), entry.columns.get("label", "")
    return replace(entry, columns={**entry.columns, "subject": f"{label}/{code}"}) if code else entry
