"""Replays recorded searches through the `Seeker`, on the emulated chip or on the host, and counts the cost."""

import gc
import json
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Time in ms; x and y in mm; concentration in millionths; wind in mm/s and thousandths of a degree.
READING = "<6i"
_SYSTICK = 0xE000E010
_SYSTICK_MASK = 0xFFFFFF


def main(view: "Any") -> dict:
    """On the chip. `view("job")` lists a configuration for each recording `view(str(index))`."""
    import machine
    import micropython

    machine.mem32[_SYSTICK + 4] = _SYSTICK_MASK
    machine.mem32[_SYSTICK] = 5  # count the processor's clock, with no interrupt
    job = json.loads(view("job"))
    meter = _Meter(machine.mem32, micropython, job["lock_heap"])
    empty = _heap_in_use()
    from houndbot.autonomy.seeker import Seeker

    report = {"code_bytes": _heap_in_use() - empty, "heap_bytes": 0, "searches": []}
    for index, config in enumerate(job["configs"]):
        before = _heap_in_use()
        seeker = Seeker(config)
        digest = replay(seeker, view(str(index)), meter)
        report["heap_bytes"] = max(report["heap_bytes"], report["code_bytes"] + _heap_in_use() - before)
        report["searches"].append(digest)
        seeker = None
    report.update(meter.totals)
    return report


def replay(seeker: "Any", recording: "Any", meter: "Any" = None) -> list:
    """A checksum of every goal and estimate on the way, and the last estimate."""
    checksum = 0
    for at in range(0, len(recording), struct.calcsize(READING)):
        time_ms, x, y, value, speed, direction = struct.unpack_from(READING, recording, at)
        reading = (time_ms, x / 1000, y / 1000, value / 1e6, speed / 1000, direction / 1000)
        if meter:
            meter.observe(seeker, reading)
        else:
            seeker.observe(*reading)
        if meter.tick(seeker) if meter else seeker.tick():
            for number in (seeker.goal() or ()) + seeker.estimate():
                checksum = (checksum * 31 + round(16 * number)) % 1_000_003
    return [checksum] + list(seeker.estimate())


def _heap_in_use() -> int:
    gc.collect()
    return gc.mem_alloc()


class _Meter:
    """Sums in SysTick counts."""

    def __init__(self, memory: "Any", micropython: "Any", lock_heap: bool) -> None:
        self._memory, self._micropython, self._lock_heap = memory, micropython, lock_heap
        self.totals = {"steps": 0, "step": 0, "worst_step": 0, "step_bytes": 0, "readings": 0, "observe": 0}

    def observe(self, seeker: "Any", reading: tuple) -> None:
        if self.totals["readings"] % 32 == 0:
            gc.collect()
        start = self._memory[_SYSTICK + 8]
        seeker.observe(*reading)
        self.totals["observe"] += (start - self._memory[_SYSTICK + 8]) & _SYSTICK_MASK
        self.totals["readings"] += 1

    def tick(self, seeker: "Any") -> bool:
        totals, memory, counter = self.totals, self._memory, _SYSTICK + 8
        allocated = self._micropython.mem_current()
        if self._lock_heap:
            self._micropython.heap_lock()
        start = memory[counter]
        try:
            worked = seeker.tick()
            end = memory[counter]
        finally:
            if self._lock_heap:
                self._micropython.heap_unlock()
        totals["step_bytes"] += self._micropython.mem_current() - allocated
        if worked:
            counts = (start - end) & _SYSTICK_MASK
            totals["steps"] += 1
            totals["step"] += counts
            totals["worst_step"] = max(totals["worst_step"], counts)
        return worked
