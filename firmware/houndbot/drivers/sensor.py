"""What every sensor's driver shares: `value` is None unless `status` is "ok"."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Sensor:
    stale_ms = 1000
    status = "silent"
    value: "Any" = None
    time_ms = -1

    def sample(self, now_ms: int) -> None:
        """Do what can be done without waiting, and call `report` or `fail` if there is news."""
        raise NotImplementedError

    def poll(self, now_ms: int) -> None:
        try:
            self.sample(now_ms)
        except OSError:
            self.fail("absent")
        if self.status == "ok" and now_ms - self.time_ms > self.stale_ms:
            self.fail("silent")

    def report(self, now_ms: int, value: "Any") -> None:
        self.status, self.value, self.time_ms = "ok", value, now_ms

    def fail(self, status: str) -> None:
        self.status, self.value = status, None
