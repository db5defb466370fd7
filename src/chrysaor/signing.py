"""Ed25519 keys, and the signatures with which clouds stand behind their votes."""

# Workers need only the types.
__lazy_modules__ = ["cryptography.exceptions", "cryptography.hazmat.primitives.asymmetric.ed25519"]

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Meta, Struct

from chrysaor.digests import Digest
from chrysaor.errors import UsageError
from chrysaor.home import write_atomically

type PublicKey = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
type Signature = Annotated[str, Meta(pattern=r"\A[0-9a-f]{128}\Z")]


class Signer:
    """The private key in a file, which is made on first use."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            with suppress(FileExistsError):  # Another process was quicker; its key stands.
                seed = Ed25519PrivateKey.generate().private_bytes_raw()
                write_atomically(path, seed, replace=False)
        if path.stat().st_mode & 0o077:
            raise UsageError(f"{path} is a private key, and is open to others; chmod 600 it")
        try:
            self._key = Ed25519PrivateKey.from_private_bytes(path.read_bytes())
        except ValueError:
            raise UsageError(f"{path} is not a key; restore it, or remove it to make one") from None
        self.public_key: PublicKey = self._key.public_key().public_bytes_raw().hex()

    def sign(self, message: bytes) -> Signature:
        return self._key.sign(message).hex()


def is_signed(message: bytes, signature: Signature, key: PublicKey) -> bool:
    try:
        public_key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
        public_key.verify(bytes.fromhex(signature), message)
    except InvalidSignature:
        return False
    return True


def ballot(manifest: Digest, seat: int) -> bytes:
    """What a cloud signs. The manifest names the task, and the task its code and input."""
    return f"chrysaor vote 1\n{manifest}\n{seat}".encode()


def greeting(challenge: bytes) -> bytes:
    """What a cloud signs to show that it has its key."""
    return b"chrysaor greeting 1\n" + challenge


class Vote(Struct, frozen=True):
    cloud: str
    seat: int
    key: PublicKey
    signature: Signature

    def is_for(self, manifest: Digest) -> bool:
        return is_signed(ballot(manifest, self.seat), self.signature, self.key)
