"""What `doctor` says about one part."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    part: str
    verdict: Literal["ok", "warning", "fault"]
    message: str
    fix: str = ""
    seconds: float = 0.0  # that the check took
    is_hardware: bool = False
