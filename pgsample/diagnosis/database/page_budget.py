"""How many pages each look at a table gets, out of one budget for the database."""

import math
import threading

from pgsample.diagnosis.database.statistics_sets import StatisticsSet
from pgsample.diagnosis.settings import Settings
from pgsample.errors import IncompleteError
from pgsample.option_names import option

FEWEST_PAGES = 32
_FIRST_LOOK_SHARE = 0.02
_MOST_FIRST_LOOK_PAGES = 1500
# A sample that should meet this many changed pages meets none once in 1,000 times.
_CHANGED_PAGES_TO_MEET = 7
# However much has changed, the new values may lie in a small part of it.
_SHARE_WITH_NEW_VALUES = 0.01


def pages_to_meet_changes(statistics_set: StatisticsSet) -> int:
    """A sample that misses the rows written since ANALYZE would agree with a stale figure."""
    changed, pages = statistics_set.changed_pages, statistics_set.pages
    if not changed or not pages:
        return 0
    return math.ceil(_CHANGED_PAGES_TO_MEET / min(changed / pages, _SHARE_WITH_NEW_VALUES))


def first_look_pages(statistics_set: StatisticsSet, settings: Settings, *, two_looks: bool) -> int:
    """The most that a table's first look reads; of two looks, it is the short one."""
    pages = statistics_set.pages
    if settings.truth != "estimate":
        return pages
    short = min(max(int(_FIRST_LOOK_SHARE * pages), FEWEST_PAGES), _MOST_FIRST_LOOK_PAGES)
    wanted = max(short, pages_to_meet_changes(statistics_set)) if two_looks else pages
    return min(pages, settings.pages, wanted)


class PageBudget:
    """The pages that are left to read. Threads share it."""

    def __init__(self, pages: float) -> None:
        self._left = pages
        self._lock = threading.Lock()

    def reserve(self, least: int, most: int) -> int:
        with self._lock:
            if self._left < min(least, most):
                raise IncompleteError(
                    f"The page budget ran out; raise {option('pages')} or scan less."
                )
            taken = int(min(most, self._left))
            self._left -= taken
            return taken

    def give_back(self, pages: int) -> None:
        with self._lock:
            self._left += pages
