"""The wire protocol. A message is the MessagePack array [VERSION, kind, field, ...].

In code a message is a dict of its fields and "kind". Each side brings its own MessagePack codec.
"""

VERSION = 1
MAX_BYTES = 512

READING = 1
STATUS = 2
ARM = 16
GOTO = 17
STOP = 18

# A field's rule: (type, lowest, highest, may be nil). For text the bounds apply to its length.
_COUNT = (int, 0, (1 << 62) - 1, False)
_METRES = (float, -1e6, 1e6, False)
_WORD = (str, 1, 32, False)
_FROM_ROBOT = (("boot", _COUNT), ("seq", _COUNT), ("time_ms", _COUNT), ("x_m", _METRES), ("y_m", _METRES))
_COMMAND = (("boot", _COUNT), ("seq", _COUNT))

FIELDS = {
    READING: _FROM_ROBOT
    + (
        ("concentration", (float, -1e12, 1e12, False)),
        ("wind_speed_mps", (float, 0, 75, True)),
        ("wind_from_deg", (float, 0, 360, True)),
    ),
    STATUS: _FROM_ROBOT + (("state", _WORD), ("command_seq", _COUNT), ("dropped", _COUNT)),
    ARM: _COMMAND,
    GOTO: _COMMAND + (("x_m", _METRES), ("y_m", _METRES)),
    STOP: _COMMAND,
}


def uplink_topic(fleet: str, robot: str) -> str:
    return "plumehound/%s/%s/up" % (fleet, robot)


def downlink_topic(fleet: str, robot: str) -> str:
    return "plumehound/%s/%s/down" % (fleet, robot)


def to_wire(message: dict) -> list:
    return [VERSION, message["kind"]] + [message[name] for name, _ in FIELDS[message["kind"]]]


def from_wire(items: object) -> dict:
    """Check a decoded array and name its fields; raises ValueError with the reason."""
    if not isinstance(items, list) or len(items) < 2:
        raise ValueError("not a message")
    if type(items[0]) is not int or items[0] != VERSION:
        raise ValueError("unknown version")
    kind = items[1]
    if type(kind) is not int or kind not in FIELDS:
        raise ValueError("unknown kind")
    if len(items) != 2 + len(FIELDS[kind]):
        raise ValueError("wrong number of fields")
    message: dict = {"kind": kind}
    for (name, rule), value in zip(FIELDS[kind], items[2:]):
        if not _allowed(value, rule):
            raise ValueError("bad " + name)
        message[name] = value
    return message


def _allowed(value: object, rule: tuple) -> bool:
    expected, lowest, highest, optional = rule
    if value is None:
        return optional
    if type(value) is not expected and not (expected is float and type(value) is int):
        return False
    # NaN fails both comparisons.
    return lowest <= (len(value) if isinstance(value, (str, bytes)) else value) <= highest
