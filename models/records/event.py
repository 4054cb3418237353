"""One entry of a device's audit trail."""

from models.records.message import Count, Json, Message, Name

RECORD = "record"
AMENDMENT = "amendment"


class Event(Message, frozen=True, kw_only=True):
    id: str  # a UUID, so unique across devices
    sequence: Count
    kind: Name
    time: str  # ISO 8601, UTC
    clock_trusted: bool
    text: str  # the details, as a JSON object. It is hashed, so it is never rewritten

    def stamp(self) -> Json:
        return {
            "id": self.id,
            "sequence": self.sequence,
            "time": self.time,
            "clock_trusted": self.clock_trusted,
        }
