"""Stored records as a person reads them."""

from models.io.console import printable, show_probability
from models.records.stored import CurrentRecord


def record_line(record: CurrentRecord) -> str:
    when = record.time[:19].replace("T", " ") + (" " if record.clock_trusted else "?")
    if record.label and record.probabilities:
        answer = f"{record.label} (p = {show_probability(record.probabilities[record.label])})"
    else:
        answer = f"{record.code}: {record.message}"
    marks = " [simulated]" if record.simulated else ""
    if record.decision:
        marks += f" [reviewer: {record.decision}]"
    if record.amendments:
        marks += " [VOID]" if record.void else " [amended]"
    start = f"{record.id[:8]}  {when} {record.subject:<12} {record.assay:<8} {record.outcome:<7}"
    return printable(f"{start} {answer}{marks}")
