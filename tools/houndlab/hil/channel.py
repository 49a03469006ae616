"""A bad link, in one direction."""

import random
from dataclasses import dataclass, field

Packet = tuple[str, bytes]


@dataclass
class Channel:
    rng: random.Random
    loss: float = 0.0
    duplication: float = 0.0
    jitter_s: float = 0.0  # each copy is held back by up to this, which reorders
    delay_s: float = 0.0
    seen: list[Packet] = field(default_factory=list)  # the first that were offered, for replaying
    _held: list[tuple[float, Packet]] = field(default_factory=list)

    def heal(self) -> None:
        self.loss = self.duplication = self.jitter_s = self.delay_s = 0.0

    def carry(self, packets: list[Packet], now_s: float) -> list[Packet]:
        if len(self.seen) < 1000:
            self.seen += packets
        for packet in packets:
            for _ in range(1 + (self.rng.random() < self.duplication)):
                if self.rng.random() >= self.loss:
                    self._held.append((now_s + self.delay_s + self.jitter_s * self.rng.random(), packet))
        due = sorted((item for item in self._held if item[0] <= now_s), key=lambda item: item[0])
        self._held = [item for item in self._held if item[0] > now_s]
        return [packet for _, packet in due]
