"""Stored records as a person reads them."""

from collections.abc import Mapping
from typing import Any

from models.io.console import printable, show_probability


def record_line(record: Mapping[str, Any]) -> str:
    when = record["time"][:19].replace("T", " ") + (" " if record["clock_trusted"] else "?")
    if record["outcome"] == "result":
        probability = show_probability(record["probabilities"][record["label"]])
        finding = f"{record['label']} (p = {probability})"
    else:
        finding = f"{record['code']}: {record['message']}"
    marks = " [simulated]" if record["simulated"] else ""
    if record.get("decision"):
        marks += f" [reviewer: {record['decision']}]"
    if record["amendments"]:
        marks += " [VOID]" if record.get("void") else " [amended]"
    start = f"{record['id'][:8]}  {when} {record['subject']:<12} {record['assay']:<8} {record['outcome']:<7}"
    return printable(f"{start} {finding}{marks}")
