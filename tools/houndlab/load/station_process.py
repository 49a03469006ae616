"""The real `plumehound station` as a child process, driven through its page's HTTP interface."""

import json
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self
from urllib.request import ProxyHandler, build_opener

import tomlkit

from houndlab.command_timing import COMMAND
from plumehound.mission import Mission
from plumehound.mission.secrets import Secrets, load_secrets, secrets_path
from plumehound.mission.starter import write_secrets

_open = build_opener(ProxyHandler({})).open


def write_field_files(mission: Mission, path: Path) -> Secrets:
    path.write_text(tomlkit.dumps(mission.model_dump(mode="json", exclude_none=True)), encoding="utf-8")
    write_secrets(secrets_path(path))
    return load_secrets(path)


class StationProcess:
    """Its logs go beside the mission."""

    def __init__(self, mission_path: Path, *options: str) -> None:
        command = [*COMMAND, "station", mission_path]
        command += ["--headless", "--json", "--out", mission_path.parent, *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr
        self.said: list[str] = []
        for line in self.process.stderr:
            self.said.append(line)
            if line.startswith("The page is at"):
                self.url = line.split()[-1]
                break
        else:
            self.process.communicate()
            raise ChildProcessError("".join(self.said))
        threading.Thread(target=self.said.extend, args=(self.process.stderr,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def get(self, path: str) -> bytes:
        with _open(self.url + path, timeout=10) as response:
            return response.read()

    def state(self) -> dict[str, Any]:
        return json.loads(self.get("state"))

    def order(self, action: str, **fields: Any) -> None:
        _open(f"{self.url}order", json.dumps({"action": action} | fields).encode(), timeout=10).close()

    def wait_for(
        self, condition: Callable[[dict[str, Any]], object], timeout_s: float = 60
    ) -> dict[str, Any]:
        deadline_s = time.monotonic() + timeout_s
        while not condition(state := self.state()):
            if time.monotonic() > deadline_s:
                robots = [(one["state"], one["reason"], one["failures"]) for one in state["robots"][:3]]
                raise TimeoutError(f"The station did not get there: {robots} {state['alarms']}")
            time.sleep(0.1)
        return state

    def start_search(self, timeout_s: float = 60) -> None:
        self.wait_for(lambda state: not any(robot["failures"] for robot in state["robots"]), timeout_s)
        self.order("arm")
        self.wait_for(lambda state: all(robot["armed"] for robot in state["robots"]), timeout_s)
        self.order("start")

    def quit(self) -> dict[str, Any]:
        """As with Ctrl-C; the result is what the command prints."""
        self.process.terminate()
        self.process.wait(30)
        assert self.process.stdout
        if self.process.returncode:
            raise ChildProcessError("".join(self.said))
        return json.load(self.process.stdout)
