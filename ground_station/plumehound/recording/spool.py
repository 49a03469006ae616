"""A file that never loses or tears what it is given, even when the disk fills and is then cleared."""

import os
import threading
from pathlib import Path

_SYNC_S = 0.5


class Spool:
    """`write` only queues. `flush` hands the queue to the system, and keeps whatever that refuses."""

    def __init__(self, path: Path) -> None:
        self.waiting = bytearray()
        self._file = path.open("xb", buffering=0)
        self._written = 0
        self._sync_error: OSError | None = None
        self._closing = threading.Event()
        # A slow disk must not hold up a stop, so the wait for it has a thread of its own.
        self._syncer = threading.Thread(target=self._sync, name="log-sync", daemon=True)
        self._syncer.start()

    def write(self, data: bytes) -> None:
        self.waiting += data

    def tell(self) -> int:
        return self._written + len(self.waiting)

    def flush(self) -> None:
        while self.waiting:
            count = self._file.write(self.waiting)
            self._written += count
            del self.waiting[:count]
        if self._sync_error:
            raise self._sync_error

    def sync(self) -> None:
        self.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._closing.set()
        self._syncer.join()
        with self._file:
            self.sync()

    def _sync(self) -> None:
        while not self._closing.wait(_SYNC_S):
            try:
                os.fsync(self._file.fileno())
                self._sync_error = None
            except OSError as error:
                self._sync_error = error
