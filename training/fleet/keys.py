"""The fleet's secrets. The passphrase guards all but the exchange keys, which an unattended server needs."""

import json
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey
from nacl.pwhash import argon2id
from nacl.secret import Aead
from nacl.utils import random

from models.errors import InputError
from models.io.files import read_bytes, write_atomically
from models.records.message import Json

FORMAT = 1
PRIVATE = 0o600
# Argon2id's passes and memory: RFC 9106's second recommendation.
_COST = {"opslimit": 3, "memlimit": 64 << 20}

Secrets = dict[str, bytes]


@dataclass(frozen=True)
class Keys:
    folder: Path

    def unlock(self, name: str, passphrase: str) -> Secrets:
        """`name` is "signing" or "root". Raises InputError."""
        content = self._read(name)
        try:
            cipher = _cipher(passphrase, bytes.fromhex(content["salt"]), content["cost"])
            return _from_hex(json.loads(cipher.decrypt(bytes.fromhex(content["sealed"]))))
        except (CryptoError, KeyError, TypeError, ValueError):
            raise InputError(f"the passphrase does not open {self._path(name)}", "passphrase") from None

    def lock(self, name: str, secrets: Secrets, passphrase: str) -> None:
        salt = random(argon2id.SALTBYTES)
        sealed = _cipher(passphrase, salt, _COST).encrypt(json.dumps(_to_hex(secrets)).encode())
        self._write(name, {"salt": salt.hex(), "cost": _COST, "sealed": sealed.hex()})

    def exchange_keys(self) -> dict[int, bytes]:
        """By number. Old ones stay for the devices that have not yet heard of the new."""
        return {int(number): key for number, key in _from_hex(self._read("exchange")["keys"]).items()}

    def newest_exchange_key(self) -> tuple[int, bytes]:
        """Its number and its public half."""
        number, key = max(self.exchange_keys().items())
        return number, bytes(PrivateKey(key).public_key)

    def add_exchange_key(self) -> None:
        keys = self.exchange_keys() if self._path("exchange").exists() else {}
        keys[max(keys, default=0) + 1] = bytes(PrivateKey.generate())
        self._write("exchange", {"keys": _to_hex(keys)})

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def _read(self, name: str) -> Json:
        path = self._path(name)
        try:
            content: Json = json.loads(read_bytes(path, 1 << 20))
            if content["format"] > FORMAT:
                raise InputError(f"{path}: it has a newer key format; upgrade Breathprint", "newer_format")
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: it is damaged; restore it from a backup", "damaged") from error
        return content

    def _write(self, name: str, content: dict[str, object]) -> None:
        self.folder.mkdir(0o700, exist_ok=True)
        write_atomically(self._path(name), json.dumps({"format": FORMAT} | content).encode(), PRIVATE)


def _cipher(passphrase: str, salt: bytes, cost: Mapping[str, int]) -> Aead:
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return Aead(argon2id.kdf(Aead.KEY_SIZE, typed, salt, cost["opslimit"], cost["memlimit"]))


def _to_hex(secrets: Mapping[str, bytes] | Mapping[int, bytes]) -> dict[str, str]:
    return {str(name): value.hex() for name, value in secrets.items()}


def _from_hex(secrets: Mapping[str, str]) -> Secrets:
    return {name: bytes.fromhex(value) for name, value in secrets.items()}
