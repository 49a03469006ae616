"""The subset of MessagePack that the protocol uses: nil, bool, int, float, str, bin and array.

The robot has no msgpack library; the station uses the real one, and the tests compare the two.
"""

import struct

MAX_DEPTH = 4

_NUMBERS = {
    0xCA: ">f", 0xCB: ">d",
    0xCC: ">B", 0xCD: ">H", 0xCE: ">I", 0xCF: ">Q",
    0xD0: ">b", 0xD1: ">h", 0xD2: ">i", 0xD3: ">q",
}  # fmt: skip
_SIZED = {0xC4: ">B", 0xC5: ">H", 0xD9: ">B", 0xDA: ">H", 0xDC: ">H"}
_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}


def pack(value: object) -> bytes:
    out = bytearray()
    _write(out, value)
    return bytes(out)


def unpack(data: bytes) -> object:
    """Decode exactly one value; anything else raises ValueError."""
    value, end = _read(data, 0, 0)
    if end != len(data):
        raise ValueError("trailing bytes")
    return value


def _write(out: bytearray, value: object) -> None:
    if value is None:
        out.append(0xC0)
    elif isinstance(value, bool):
        out.append(0xC3 if value else 0xC2)
    elif isinstance(value, int):
        if -32 <= value < 128:
            out.append(value & 0xFF)
        else:
            tag = 0xCD if 0 <= value < 0x10000 else 0xD2 if -(1 << 31) <= value < 1 << 31 else 0xD3
            out.append(tag)
            out.extend(struct.pack(_NUMBERS[tag], value))
    elif isinstance(value, float):
        out.extend(struct.pack(">Bf", 0xCA, value))
    elif isinstance(value, str):
        text = value.encode()
        out.extend(bytes((0xA0 | len(text),)) if len(text) < 32 else struct.pack(">BH", 0xDA, len(text)))
        out.extend(text)
    elif isinstance(value, (bytes, bytearray)):
        out.extend(struct.pack(">BH", 0xC5, len(value)))
        out.extend(value)
    elif isinstance(value, (list, tuple)):
        out.extend(bytes((0x90 | len(value),)) if len(value) < 16 else struct.pack(">BH", 0xDC, len(value)))
        for item in value:
            _write(out, item)
    else:
        raise TypeError("cannot pack this type")


def _take(data: bytes, at: int, size: int) -> bytes:
    if at + size > len(data):
        raise ValueError("truncated")
    return data[at : at + size]


def _number(data: bytes, at: int, layout: str) -> tuple:
    size = struct.calcsize(layout)
    return struct.unpack(layout, _take(data, at, size))[0], at + size


def _read(data: bytes, at: int, depth: int) -> tuple:
    tag = _take(data, at, 1)[0]
    at += 1
    if tag < 0x80:
        return tag, at
    if tag >= 0xE0:
        return tag - 256, at
    if tag in _CONSTANTS:
        return _CONSTANTS[tag], at
    if tag in _NUMBERS:
        return _number(data, at, _NUMBERS[tag])
    if tag in _SIZED:
        size, at = _number(data, at, _SIZED[tag])
    elif 0x90 <= tag < 0xC0:
        size = tag & (0x0F if tag < 0xA0 else 0x1F)
    else:
        raise ValueError("unsupported type")
    if tag < 0xA0 or tag == 0xDC:
        if depth >= MAX_DEPTH:
            raise ValueError("nested too deeply")
        items = []
        for _ in range(size):
            item, at = _read(data, at, depth + 1)
            items.append(item)
        return items, at
    body = bytes(_take(data, at, size))
    return (body if tag in (0xC4, 0xC5) else body.decode()), at + size
