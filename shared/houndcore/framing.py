"""Messages over a byte stream: payload and CRC-32, between SLIP delimiters (RFC 1055)."""

import struct
from binascii import crc32

from houndcore.messages import MAX_BYTES

_END = b"\xc0"
_MAX_FRAME_BYTES = 2 * (MAX_BYTES + 4)


def frame(payload: bytes) -> bytes:
    body = payload + struct.pack("<I", crc32(payload))
    return _END + body.replace(b"\xdb", b"\xdb\xdd").replace(_END, b"\xdb\xdc") + _END


class Deframer:
    """Damage costs only the frames that it touches; they are counted in `dropped`."""

    def __init__(self) -> None:
        self._partial = b""
        self.dropped = 0

    def feed(self, data: bytes) -> list[bytes]:
        pieces = (self._partial + data).split(_END)
        self._partial = pieces.pop()[: _MAX_FRAME_BYTES + 1]
        payloads = []
        for piece in pieces:
            body = piece.replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", b"\xdb")
            if 4 < len(body) <= MAX_BYTES + 4 and body[-4:] == struct.pack("<I", crc32(body[:-4])):
                payloads.append(body[:-4])
            elif piece:
                self.dropped += 1
        return payloads
