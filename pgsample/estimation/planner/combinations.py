"""The planner's row estimates for several columns of one table, used together.

Columns go by their positions in the group.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pgsample.estimation.planner.selectivity import PlannerStatistics

# Some columns, and one that they imply. Its degree is the share of the rows for which they do.
Dependency = tuple[frozenset[int], int]

_MOST_GROUPS_PER_ROW = 0.1


@dataclass(frozen=True)
class GroupStatistics:
    """What the planner knows of a group: its members' statistics, and those of any objects."""

    rows: float
    members: Sequence[PlannerStatistics]
    booleans: frozenset[int] = frozenset()
    counts: Mapping[frozenset[int], float] = field(default_factory=dict)
    degrees: Mapping[Dependency, float] = field(default_factory=dict)

    @property
    def counted(self) -> frozenset[int]:
        """The columns whose statistics GROUP BY goes by. A boolean just doubles the groups."""
        return frozenset(range(len(self.members))) - self.booleans

    def groups(self) -> int:
        """For GROUP BY them all, with no filter; mirrors estimate_num_groups."""
        left, factors = self.counted, []
        for columns in sorted(self.counts, key=len, reverse=True):
            if columns <= left:
                factors.append(self.counts[columns])
                left -= columns
        factors += [float(self.members[column].groups()[0]) for column in left]
        most = max([_MOST_GROUPS_PER_ROW * self.rows, *factors])
        groups = min(math.prod(factors), most) * 2 ** len(self.booleans)
        return max(round(min(groups, self.rows)), 1)

    def look_up_rows(self) -> int:
        """For `a = $1 AND b = $2`; mirrors clauselist_apply_dependencies."""
        shares = [float(member.parameter_share()[0]) for member in self.members]
        for implying, implied in reversed(list(self._strongest())):
            degree = self.degrees[implying, implied]
            given, own = math.prod(shares[column] for column in implying), shares[implied]
            shares[implied] = degree * (1 if given <= own else own / given) + (1 - degree) * own
        return max(round(self.rows * math.prod(shares)), 1)

    def _strongest(self) -> Iterator[Dependency]:
        """The dependencies that it applies, the widest first; mirrors find_strongest_dependency."""
        left = set(range(len(self.members)))
        ranked = sorted(self.degrees, key=lambda d: (len(d[0]), self.degrees[d]), reverse=True)
        for implying, implied in ranked:
            if self.degrees[implying, implied] and left >= {*implying, implied}:
                yield implying, implied
                left.remove(implied)
