"""Stored records as a person reads them."""

from typing import TYPE_CHECKING

from models.io.console import printable, show_probability

if TYPE_CHECKING:
    from models.records.stored import CurrentRecord


def record_line(record: "CurrentRecord") -> str:
    when = record.time[:19].replace("T", " ") + (" " if record.clock_trusted else "?")
    answer: str = record.finding or ""
    if record.label and record.probabilities:
        # Beside a finding, a probability would be read as the chance of disease, which depends on prevalence.
        probability = show_probability(record.probabilities[record.label])
        answer = f"{answer}: {record.label}" if answer else f"{record.label} (p = {probability})"
    if record.chance_of_disease is not None:
        answer += f", chance of disease {record.chance_of_disease:.2%}"
    answer = answer or f"{record.code}: {record.message}"
    marks = " [simulated]" if record.simulated else ""
    if record.decision:
        marks += f" [reviewer: {record.decision}]"
    if record.in_doubt:
        marks += " [in doubt: drift]"
    if record.amendments:
        marks += " [VOID]" if record.void else " [amended]"
    start = f"{record.id[:8]}  {when} {record.subject:<12} {record.assay:<8} {record.outcome:<7}"
    return printable(f"{start} {answer}{marks}")
