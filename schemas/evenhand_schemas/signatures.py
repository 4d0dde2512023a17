"""Ed25519 keys, as the PEM text that files and the database hold them in."""

import hashlib
import re

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from evenhand_schemas.errors import InputError
from evenhand_schemas.results.evidence import PublicKey

_PUBLIC_BLOCK = re.compile(r"-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")


def new_private_key() -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return Ed25519PrivateKey.generate().private_bytes(*form).decode()


def public_half(private_pem: str) -> PublicKey:
    return _described(_private(private_pem).public_key())


def sign(private_pem: str, content: bytes) -> bytes:
    return _private(private_pem).sign(content)


def public_keys(text: str) -> list[PublicKey]:
    """Reads every public key of a file, so that one file can hold a server's keys from before and after a rotation."""
    if not (blocks := _PUBLIC_BLOCK.findall(text)):
        raise InputError("It holds no public key in PEM form.")
    return [_described(_public(block)) for block in blocks]


def is_signed_by(key: PublicKey, content: bytes, signature: bytes) -> bool:
    try:
        public = _public(key.pem)
        public.verify(signature, content)
    except (InputError, InvalidSignature):
        return False
    return _described(public) == key


def _private(pem: str) -> Ed25519PrivateKey:
    try:
        if isinstance(key := serialization.load_pem_private_key(pem.encode(), None), Ed25519PrivateKey):
            return key
    except (TypeError, ValueError, UnsupportedAlgorithm):
        pass
    raise InputError("It is not an Ed25519 private key in PEM form, without a password.")


def _public(pem: str) -> Ed25519PublicKey:
    try:
        if isinstance(key := serialization.load_pem_public_key(pem.encode()), Ed25519PublicKey):
            return key
    except (ValueError, UnsupportedAlgorithm):
        pass
    raise InputError("It holds a public key that is damaged, or is not an Ed25519 key.")


def _described(key: Ed25519PublicKey) -> PublicKey:
    pem = key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    return PublicKey(id=hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16], pem=pem.decode())
