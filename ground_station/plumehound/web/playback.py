"""A log played in the station's page, with pause, seek and speed."""

import time
from bisect import bisect_right
from pathlib import Path

from plumehound.errors import InputError
from plumehound.recording.entries import Header
from plumehound.recording.reader import LogReader
from plumehound.recording.rerun import Rerun
from plumehound.web.board import Board, State, overlay_state
from plumehound.web.orders import Order
from plumehound.web.server import Page

_MAX_FRAMES = 600
_MAX_SPEED = 1000


class Playback:
    """The brain runs once, and what it drew is kept; all else is read again from the log on seeking back."""

    def __init__(self, path: Path, header: Header | None = None, at_end: bool = False) -> None:
        self._reader = LogReader(path)
        self._header = header or self._reader.header
        self.backdrop = self._reader.backdrop
        self._start_s = self._end_s = self._header.started_s
        self._frames = self._run_brain()
        self._time_s = self._end_s if at_end else self._start_s
        self._is_playing, self._speed, self._wall_s = False, 1.0, time.monotonic()
        self._rewind()

    def show(self, page: Page) -> None:
        while True:
            page.serve(self, wait_s=0.5)

    def state(self) -> State:
        self._advance()
        _, drawn, self._board.estimate = self._frames[
            bisect_right(self._frames, self._time_s, key=lambda frame: frame[0]) - 1
        ]
        playback = {"duration_s": self._end_s - self._start_s, "is_playing": self._is_playing}
        own = {"mode": "replay", "log": self._reader.path.name, "playback": playback, "unconfirmed_stops": []}
        return self._board.state(self._time_s, drawn) | own

    def obey(self, order: Order) -> None:
        self._advance()
        if order.action in ("play", "pause"):
            self._is_playing = order.action == "play"
            if self._is_playing and self._time_s >= self._end_s:
                self._seek(self._start_s)
        elif order.action == "seek" and order.value is not None:
            self._seek(min(self._start_s + max(order.value, 0), self._end_s))
        elif order.action == "speed" and order.value and 0 < order.value <= _MAX_SPEED:
            self._speed = order.value
        else:
            raise InputError(f"A replay can only play, pause, seek or go up to {_MAX_SPEED} times as fast.")

    def _run_brain(self) -> list[tuple]:
        """(time, drawing, estimate), more sparsely the longer the log is."""
        rerun = Rerun(self._header)
        frames: list[tuple] = [(self._start_s, overlay_state(rerun.brain.overlay()), None)]
        for entry in self._reader.entries(["state"]):
            self._end_s = entry.now_s
        step_s = max(1.0, (self._end_s - self._start_s) / _MAX_FRAMES)
        for entry in self._reader.entries():
            rerun.take(entry)
            self._end_s = max(self._end_s, entry.now_s)
            if entry.kind == "estimate" and entry.now_s - frames[-1][0] >= step_s:
                frames.append((entry.now_s, overlay_state(rerun.brain.overlay()), rerun.brain.estimate()))
        estimate = rerun.brain.estimate()
        return [*frames, (self._end_s, overlay_state(rerun.brain.overlay()), estimate)]

    def _seek(self, time_s: float) -> None:
        if time_s < self._time_s:
            self._rewind()
        self._time_s = time_s

    def _rewind(self) -> None:
        self._board, self._entries = Board(self._header), self._reader.entries(["reading", "state", "event"])
        self._next = next(self._entries, None)

    def _advance(self) -> None:
        before_s, self._wall_s = self._wall_s, time.monotonic()
        if self._is_playing:
            self._time_s = min(self._time_s + self._speed * (self._wall_s - before_s), self._end_s)
            self._is_playing = self._time_s < self._end_s
        while self._next and self._next.now_s <= self._time_s:
            self._board.take(self._next)
            self._next = next(self._entries, None)
