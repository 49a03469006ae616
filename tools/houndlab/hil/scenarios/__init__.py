"""The bench's scenarios. Each script drives a `Trial` and judges the robot by its pins and its reports."""

from houndlab.hil.scenarios import links, mapping, safety, searches, sensors
from houndlab.hil.trial import Case

CASES: dict[str, Case] = {
    case.name: case for part in (safety, links, sensors, searches, mapping) for case in part.CASES
}
