import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

MISSION = "[area]\npolygon_m = [[0, 0], [60, 0], [60, 40], [0, 40]]\n[robots.r1]\nstart_m = [57, 20]\n"


def entropy_map(folder, *arguments):
    command = [sys.executable, "-c", "from houndcli.main import main; main()", "entropy-map", "--json"]
    return subprocess.run([*command, "--out", folder, *arguments], capture_output=True, text=True)


def site(folder, rate):
    """A southerly wind and a source at (20, 10)."""
    rng = np.random.default_rng(0)
    xs, ys = rng.uniform((10, 12), (30, 38), (150, 2)).T
    variances = 0.4 * (ys - 10)
    gas = 1.9 + rate * np.exp(-((xs - 20) ** 2) / (2 * variances)) / variances * rng.lognormal(0, 0.1, 150)
    rows = [f"{i},{x},{y},{c},2,180" for i, (x, y, c) in enumerate(zip(xs, ys, gas, strict=True))]
    header = "time_s,x_m,y_m,concentration,wind_speed_mps,wind_from_deg"
    (folder / "readings.csv").write_text("\n".join([header, *rows]))
    (folder / "mission.toml").write_text(MISSION)
    return folder / "mission.toml", folder / "readings.csv"


def test_the_papers_findings_each_get_a_verdict(tmp_path):
    answer = json.loads(entropy_map(tmp_path).stdout)
    verdicts = {one["claim"]: one["reproduces"] for one in answer["findings"]}
    assert all(ok for claim, ok in verdicts.items() if "0.2387324" in claim or "9.21034" in claim)
    assert 15 <= sum(verdicts.values()) < len(verdicts)
    assert answer["scenarios"]["S4"]["reduction"] == pytest.approx(0.001695, rel=0.3)
    assert all(Path(picture).stat().st_size > 20_000 for picture in answer["pictures"])


def test_a_users_readings_put_the_belief_at_their_source(tmp_path):
    answer = json.loads(entropy_map(tmp_path, *site(tmp_path, 10)).stdout)
    assert math.dist(answer["source_m"], (20, 10)) < 2
    assert math.dist(answer["best_place_m"], (20, 10)) < 6
    assert 0.1 < answer["entropy"] < math.log(6700) - 2


@pytest.mark.parametrize(
    ("rate", "options", "cause"), [(0, [], "no gas"), (10, ["--cell", "0.01"], "--cell")]
)
def test_bad_input_is_explained(tmp_path, rate, options, cause):
    done = entropy_map(tmp_path, *site(tmp_path, rate), *options)
    assert done.returncode == 2 and cause in done.stderr
