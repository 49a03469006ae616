"""Running scenarios, and reporting which ran, where, and how they ended."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from houndlab.hil.rig import Setup
from houndlab.hil.trial import Case, Trial


@dataclass
class Result:
    name: str
    outcome: str  # passed, failed or skipped
    detail: str = ""
    runtime: str = ""
    simulated_s: float = 0.0
    wall_s: float = 0.0
    readings: int = 0
    readings_lost: int = 0
    stop_ms: list[int] = field(default_factory=list)
    facts: dict[str, float] = field(default_factory=dict)


def run_case(case: Case, setup: Setup, seed: int = 0) -> Result:
    if case.virtual_only and setup.first_board:
        return Result(case.name, "skipped", "needs the virtual board's Wi-Fi")
    started_s, trial, result = time.monotonic(), Trial(case, seed, setup), Result(case.name, "passed")
    try:
        with trial:
            case.script(trial)
            trial.close_out()
    except (AssertionError, RuntimeError, ConnectionError) as error:
        result.outcome, result.detail = "failed", str(error)
    result.runtime, result.simulated_s, result.wall_s = (
        trial.runtime,
        trial.now_s,
        time.monotonic() - started_s,
    )
    result.readings = sum(unit.readings for unit in trial.units.values())
    result.readings_lost, result.stop_ms, result.facts = trial.readings_lost, trial.stop_ms, trial.facts
    return result


def count(results: list[Result], outcome: str) -> int:
    return sum(result.outcome == outcome for result in results)


def summary(results: list[Result], where: str) -> str:
    counts = ", ".join(f"{count(results, outcome)} {outcome}" for outcome in ("passed", "failed", "skipped"))
    return f"{counts}, on {where}."


def write_report(results: list[Result], where: str, path: Path) -> None:
    lines = ["# HIL report", "", summary(results, where), ""]
    lines += ["| Scenario | Outcome | Simulated s | Wall s | Readings | Notes |", "|---|---|---|---|---|---|"]
    for one in results:
        notes = [one.detail, *(f"stop in {ms} ms" for ms in one.stop_ms)]
        notes += [f"{name} {value:.3g}" for name, value in one.facts.items()]
        text = " ".join("; ".join(filter(None, notes)).replace("|", "/").split())
        figures = f"{one.simulated_s:.0f} | {one.wall_s:.1f} | {one.readings}"
        lines.append(f"| {one.name} | {one.outcome} | {figures} | {text} |")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_junit(results: list[Result], where: str, path: Path) -> None:
    totals = {
        "tests": len(results),
        "failures": count(results, "failed"),
        "skipped": count(results, "skipped"),
    }
    suite = ElementTree.Element("testsuite", {key: str(value) for key, value in totals.items()}, name="hil")
    ElementTree.SubElement(ElementTree.SubElement(suite, "properties"), "property", name="board", value=where)
    for one in results:
        case = ElementTree.SubElement(
            suite, "testcase", classname="hil", name=one.name, time=f"{one.wall_s:.2f}"
        )
        if one.outcome != "passed":
            message = "".join(filter(str.isprintable, one.detail))
            ElementTree.SubElement(case, "failure" if one.outcome == "failed" else "skipped", message=message)
    ElementTree.ElementTree(suite).write(path, encoding="utf-8", xml_declaration=True)
