"""A serial radio between the station's real port, a pty here, and a virtual board's UART."""

import os
import select


class VirtualRadio:
    def __init__(self) -> None:
        import tty  # POSIX only, and the demo runs anywhere

        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.port = os.ttyname(self._theirs)

    def to_station(self, data: bytes) -> None:
        os.write(self._ours, data)

    def to_robot(self, expected_frames: int) -> bytes:
        data = b""
        while select.select([self._ours], [], [], 2.0 * (data.count(b"\xc0") < 2 * expected_frames))[0]:
            data += os.read(self._ours, 4096)
        return data

    def close(self) -> None:
        os.close(self._ours)
        os.close(self._theirs)
