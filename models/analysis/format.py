"""The bundle format's number. It stands apart, so that a sync can report it without loading numpy."""

import io
import json

FORMAT = 3


def stored_format(bundle: bytes) -> int:
    """Of a bundle that has been checked. Loading one hides this, by upgrading it."""
    import zipfile

    with zipfile.ZipFile(io.BytesIO(bundle)) as members:
        return int(json.loads(members.read("manifest.json"))["format"])
