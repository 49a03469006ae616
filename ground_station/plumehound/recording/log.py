"""The MCAP log of a run."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Self

from mcap.writer import Writer

from plumehound.mission import Mission
from plumehound.records import Estimate

FORMAT_VERSION = 1


class LogWriter:
    def __init__(self, path: Path, mission: Mission, seed: int) -> None:
        self._file = path.open("xb")
        self._writer = Writer(self._file, use_chunking=False)
        self._writer.start(library="plumehound")
        header = {"format": str(FORMAT_VERSION), "seed": str(seed), "mission": mission.model_dump_json()}
        self._writer.add_metadata("plumehound", header)
        self._channels: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.finish()
        self._file.close()

    def message(self, robot: str, direction: str, payload: bytes, now_s: float) -> None:
        self._write(f"/{robot}/{direction}", "msgpack", payload, now_s)

    def estimate(self, estimate: Estimate, now_s: float) -> None:
        self._write("/estimate", "json", json.dumps(asdict(estimate)).encode(), now_s)

    def flush(self) -> None:
        self._file.flush()

    def _write(self, topic: str, encoding: str, data: bytes, now_s: float) -> None:
        if topic not in self._channels:
            self._channels[topic] = self._writer.register_channel(topic, encoding, schema_id=0)
        time_ns = round(now_s * 1e9)
        self._writer.add_message(self._channels[topic], log_time=time_ns, data=data, publish_time=time_ns)
