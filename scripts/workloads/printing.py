"""The workload benchmark's output."""

from itertools import zip_longest

from scripts.workloads.arms import ArmResult
from scripts.workloads.goals import Goal
from scripts.workloads.savings import Saving
from scripts.workloads.timing import FASTER, SLOWER, Outcome, Timing


def print_arm(arm: str, result: ArmResult) -> None:
    print(f"\n{arm}")
    if fix := result.fix:
        complete = "" if fix.complete else ", INCOMPLETE"
        print(f"  {len(fix.corrections)} corrections, {len(fix.declined)} declined{complete}")
    worst_first = sorted(result.outcomes.items(), key=lambda item: -item[1].slowdown)
    for name, outcome in worst_first:
        if outcome.slower or outcome.faster:
            print(f"  {name:<32}{_change(outcome)}")
    if unknown := [name for name, outcome in result.outcomes.items() if outcome.unknown]:
        print(f"  unknown: {', '.join(unknown)}")
    if arm == "none":
        capped = [name for name, outcome in result.outcomes.items() if outcome.before.capped]
        print(f"  at the cap: {', '.join(capped) or 'none'}")


def print_summary(results: dict[str, ArmResult], cap: float) -> None:
    headings = ["new plans", f"{FASTER}x faster", f"{SLOWER}x slower", "unknown", "at the cap"]
    print(f"\n{'arm':<11}" + _row([*headings, "before, s", "after, s", "to fix, s"]))
    for arm, result in results.items():
        outcomes = result.outcomes.values()
        cells = [
            sum(each.changed for each in outcomes),
            sum(each.faster for each in outcomes),
            sum(each.slower for each in outcomes),
            sum(each.unknown for each in outcomes),
            sum(each.after.seconds >= cap for each in outcomes),
            f"{sum(min(each.before.seconds, cap) for each in outcomes):.2f}",
            f"{sum(min(each.after.seconds, cap) for each in outcomes):.2f}",
            f"{result.seconds:.1f}",
        ]
        print(f"{arm:<11}" + _row(cells))


def print_missed_gains(results: dict[str, ArmResult]) -> None:
    if "measure" not in results:
        return
    missed = [
        f"  {name:<32}{_change(result.outcomes[name])} with {arm}"
        for name, measured in results["measure"].outcomes.items()
        for arm, result in results.items()
        if result.outcomes[name].faster and not measured.faster
    ]
    print("\nGains that fix --measure missed", *(missed or ["  none"]), sep="\n")


def print_savings(savings: list[Saving], findings: list[str]) -> None:
    print(f"\n  {'each correction alone':<44}{'saves, ms':>10}   scan's order")
    for saving, finding in zip_longest(savings, findings[: max(3, len(savings))]):
        left = f"{saving.subject:<44}{saving.seconds * 1000:>10.1f}" if saving else ""
        print(f"  {left:<54}   {finding or ''}".rstrip())


def print_goals(goals: list[Goal]) -> None:
    print()
    for goal in goals:
        print(f"{'met' if goal.met else 'MISSED':<8}{goal.text}: {goal.found}")


def _row(cells: list) -> str:
    return "".join(f"{cell:>13}" for cell in cells)


def _change(outcome: Outcome) -> str:
    bound = "over " if outcome.before.capped or outcome.after.capped else ""
    factor = max(outcome.slowdown, 1 / outcome.slowdown)
    verdict = f"{bound}{factor:.2f}x {'SLOWER' if outcome.slower else 'faster'}"
    return f"{_milliseconds(outcome.before):>9} -> {_milliseconds(outcome.after):>9} ms  {verdict}"


def _milliseconds(timing: Timing) -> str:
    return f"{'>' if timing.capped else ''}{timing.seconds * 1000:.1f}"
