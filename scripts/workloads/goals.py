"""What `fix --measure` and `scan` are meant to achieve on a workload."""

from dataclasses import dataclass

from scripts.workloads.arms import ArmResult
from scripts.workloads.savings import Saving
from scripts.workloads.timing import FASTER, SLOWER


@dataclass(frozen=True)
class Goal:
    text: str
    found: str
    met: bool


def speed_goals(results: dict[str, ArmResult]) -> list[Goal]:
    """Those that the arms in `results` are enough to judge."""
    if "measure" not in results:
        return []
    measured = results["measure"].outcomes.values()
    slower, unknown = sum(each.slower for each in measured), sum(each.unknown for each in measured)
    found = f"{slower} slower, {unknown} unknown"
    goals = [Goal(f"after fix --measure no query is {SLOWER}x slower", found, slower == 0)]
    if "target1000" in results:
        by_hand = results["target1000"].outcomes.values()
        gains, losses = sum(each.faster for each in by_hand), sum(each.slower for each in by_hand)
        faster = sum(each.faster for each in measured)
        text = f"as many are {FASTER}x faster as with target 1000, less those that it slows"
        goals.append(Goal(text, f"{faster} against {gains} - {losses}", faster >= gains - losses))
    return goals


def ranking_goal(savings: list[Saving], findings: list[str]) -> Goal:
    best = {saving.subject for saving in savings[:3] if saving.seconds > 0}
    shared = best & set(findings[:3])
    text = "the corrections that save the most are scan's first three"
    return Goal(text, f"{len(shared)} of {len(best)}", bool(best) and shared == best)
