"""Has stagefit certify a result, and check the certificate."""

import json
from dataclasses import dataclass
from pathlib import Path

from solvers import NO_PLACEMENT, STAGEFIT, Case, Result, measure, stagefit


@dataclass(frozen=True)
class Certified:
    result: Result  # with the time of the solve and the proof together
    lower_bound: int  # what the checker confirmed
    check_seconds: float
    check_mib: float
    megabytes: float

    @property
    def is_whole(self) -> bool:
        return self.lower_bound == self.result.lower_bound


def certified(case: Case, limit: float, scratch: Path, *flags: object) -> Certified:
    """Fails if the checker refuses the certificate, or confirms more than the result says."""
    directory = scratch / "proof"
    result = stagefit(case, limit, "--proof", directory, *flags)
    output, seconds, peak_mib = measure(STAGEFIT, "check", case.program, directory, *case.setting, "--json")
    checked = json.loads(output)
    bound = NO_PLACEMENT if checked["lower_bound"] is None else checked["lower_bound"]
    if not checked["valid"] or checked["stages"] != result.stages or bound > result.lower_bound:
        raise RuntimeError(f"{case.name}: stagefit {result}, but check says {checked}")
    return Certified(result, bound, seconds, peak_mib, (directory / "certificate.jsonl").stat().st_size / 1e6)
