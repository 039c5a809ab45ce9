"""Bearer tokens. Only their hashes are stored, beside the models, where every gateway sees them."""

import hashlib
import re
import secrets
import time
from typing import Literal

import msgspec

from veriroute.errors import VerirouteError
from veriroute.storage.blobs import Blobs

Role = Literal["agent", "ingest", "operator"]

_FOLDER = "tokens"
_SPELLING = re.compile("vr_([0-9a-f]{12})_[0-9a-f]{48}")


class Token(msgspec.Struct, kw_only=True):
    """With a `person`, everything sent with the token is recorded under that name."""

    format: Literal[1] = 1
    id: str
    role: Role
    agent: str | None
    person: str | None
    created_at: float
    sha256: str


class Tokens:
    """Each is a blob of its own, read at every use, so a change needs neither lock nor restart."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def create(self, role: Role, agent: str | None = None, person: str | None = None) -> str:
        """The secret, which cannot be had again."""
        token_id = secrets.token_hex(6)
        secret = f"vr_{token_id}_{secrets.token_hex(24)}"
        token = Token(
            id=token_id,
            role=role,
            agent=agent,
            person=person,
            created_at=time.time(),
            sha256=_hash(secret),
        )
        self._blobs.write(f"{_FOLDER}/{token_id}", msgspec.json.encode(token))
        return secret

    def find(self, secret: str) -> Token | None:
        spelled = _SPELLING.fullmatch(secret)
        token = self._read(spelled[1]) if spelled else None
        return token if token and secrets.compare_digest(token.sha256, _hash(secret)) else None

    def all(self) -> list[Token]:
        stored = filter(None, map(self._read, self._blobs.names(_FOLDER)))
        return sorted(stored, key=lambda token: token.created_at)

    def revoke(self, token_id: str) -> None:
        if token_id not in self._blobs.names(_FOLDER):
            raise VerirouteError("no token has that id; `veriroute token list` shows the ids")
        self._blobs.delete(f"{_FOLDER}/{token_id}")

    def _read(self, token_id: str) -> Token | None:
        stored = self._blobs.read(f"{_FOLDER}/{token_id}")
        try:
            return None if stored is None else msgspec.json.decode(stored, type=Token)
        except msgspec.DecodeError as error:
            raise VerirouteError(f"token {token_id} cannot be read ({error}); revoke it") from error


def _hash(secret: str) -> str:
    # 192 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
