"""Typed JSON that different releases share. A field that this release does not know is kept, and written out again."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Self

import msgspec
from msgspec import UNSET, Meta, UnsetType

Json = dict[str, Any]  # only where JSON is read or written

# Any database can hold these, and no page breaks on them.
Name = Annotated[str, Meta(min_length=1, max_length=500, pattern="^[^\0-\x1f\ud800-\udfff]*\\Z")]
Count = Annotated[int, Meta(ge=0, lt=1 << 53)]
Finite = Annotated[float, Meta(ge=-1e308, le=1e308)]
_CONTAINERS = frozenset((dict, list, tuple))


class Message(msgspec.Struct, frozen=True, kw_only=True):
    """A field that is added after a release needs a default, since older messages lack it."""

    unknown: Json | UnsetType = UNSET

    @classmethod
    def from_json(cls, content: Any) -> Self:
        """Takes parsed JSON. Raises ValueError, naming the field."""
        message = msgspec.convert(content, cls)
        for part, fields in _parts(message, content):
            if names := fields.keys() - part.__struct_fields__:
                kept = {name: value for name, value in fields.items() if name in names}
                msgspec.structs.force_setattr(part, "unknown", kept)
        return message

    def to_json(self) -> Json:
        content: Json = msgspec.to_builtins(self)
        for _, fields in _parts(self, content):
            fields.update(fields.pop("unknown", ()))
        return content

    @classmethod
    def from_text(cls, text: str | bytes) -> Self:
        """Reads the stored form. Raises ValueError."""
        try:
            return cls.from_json(json.loads(text))
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    def to_text(self) -> str:
        """The stored form. It is ASCII, as hosts of release 0.2.0 demand."""
        return json.dumps(self.to_json(), allow_nan=False)


def _parts(value: object, content: Any) -> Iterator[tuple[Message, Json]]:
    """Each message within a value, beside its JSON."""
    if isinstance(value, Message):
        for name, item in content.items():
            if type(item) in _CONTAINERS and name in value.__struct_fields__:
                yield from _parts(getattr(value, name), item)
        yield value, content
    elif isinstance(value, dict):
        for name, item in value.items():
            if isinstance(item, Message):
                yield from _parts(item, content[name])
    elif isinstance(value, list | tuple) and value and isinstance(value[0], Message):
        for pair in zip(value, content, strict=True):
            yield from _parts(*pair)
