"""Encryption for text and chat ids, and keyed hashes for what need only be recognised."""

import hmac
import os
from typing import overload

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

DIGEST_BYTES = 16
_NONCE_BYTES = 12


def encrypt(key: AESGCM, plain: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + key.encrypt(nonce, plain, None)


def decrypt(key: AESGCM, sealed: bytes) -> bytes:
    return key.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)


class Vault:
    def __init__(self, encryption_key: bytes, hashing_key: bytes) -> None:
        self._cipher = AESGCM(encryption_key)
        self._hashing_key = hashing_key

    def seal(self, text: str) -> bytes:
        return encrypt(self._cipher, text.encode(errors="surrogatepass"))

    @overload
    def unseal(self, sealed: bytes) -> str: ...
    @overload
    def unseal(self, sealed: None) -> None: ...
    def unseal(self, sealed: bytes | None) -> str | None:
        if sealed is None:
            return None
        return decrypt(self._cipher, sealed).decode(errors="surrogatepass")

    def seal_bytes(self, plain: bytes) -> bytes:
        return encrypt(self._cipher, plain)

    def unseal_bytes(self, sealed: bytes) -> bytes:
        return decrypt(self._cipher, sealed)

    def digest(self, *parts: str | int | None) -> bytes:
        # ascii() quotes each part, so ("1", "23") and ("12", "3") differ.
        return hmac.digest(self._hashing_key, ascii(parts).encode(), "sha256")[:DIGEST_BYTES]
