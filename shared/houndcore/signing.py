"""Every message ends in a tag: the first bytes of its HMAC-SHA256 (RFC 2104) under one robot's key."""

from hashlib import sha256

TAG_BYTES = 8


class Signer:
    def __init__(self, key: bytes) -> None:
        block = sha256(key).digest() if len(key) > 64 else key
        block += bytes(64 - len(block))
        self._inner = bytes(byte ^ 0x36 for byte in block)
        self._outer = bytes(byte ^ 0x5C for byte in block)

    def digest(self, body: bytes) -> bytes:
        return sha256(self._outer + sha256(self._inner + body).digest()).digest()

    def sign(self, body: bytes) -> bytes:
        return body + self.digest(body)[:TAG_BYTES]

    def verified(self, payload: bytes) -> bytes | None:
        """The payload without its tag, or None if the tag is wrong."""
        body = payload[:-TAG_BYTES]
        difference = 0 if body else 1
        for given, expected in zip(payload[-TAG_BYTES:], self.digest(body)):
            difference |= given ^ expected  # no early exit, whose timing would give the tag away
        return None if difference else body


def robot_key(fleet_key: bytes, fleet: str, robot: str) -> bytes:
    """A key of its own makes one robot's commands worthless to another, and keeps the fleet's off boards."""
    return Signer(fleet_key).digest((fleet + "/" + robot).encode())
