"""Sharpen a loose page estimate with a foreign key or a B-tree, within an allowance of pages."""

import logging
from dataclasses import replace

import numpy as np

from pgsample.diagnosis.distinct.rounds import FinalRound, GoodEnough
from pgsample.errors import AccessError, IncompleteError, UsageError
from pgsample.estimation.distinct.counts import DistinctCount, bounded_count, known_count
from pgsample.estimation.distinct.page_estimate import PageEstimate
from pgsample.estimation.distinct.probing import (
    CERTAIN_SIGHTINGS,
    FEWEST_PROBES,
    Stratum,
    estimate_from_probes,
    stratify,
)
from pgsample.estimation.distinct.totals import estimate_total
from pgsample.postgres.catalog.constraints import Btree, Constraints
from pgsample.postgres.heap.opening import open_table
from pgsample.postgres.heap.positions import count_rows
from pgsample.postgres.heap.probes import pages_of_values, skip_count
from pgsample.postgres.heap.reader import Reader, joined
from pgsample.postgres.heap.slices import pages_at

_MOST_PARENT_PAGES = 2000
_MOST_HOPS = 5000
_MOST_PROBED_ROWS = 5000
_MOST_PROBES_AT_ONCE = 400

logger = logging.getLogger(__name__)


def _most_hops(allowance: int) -> int:
    return min(_MOST_HOPS, allowance // 2)


def can_hop(values: float, allowance: int) -> bool:
    """Whether the allowance would count them in a B-tree, even if they were twice as many."""
    return 2 * values + 10 < _most_hops(allowance)


def sharpen(
    reader: Reader,
    outcome: FinalRound,
    count: DistinctCount,
    constraints: Constraints,
    allowance: int,
    rng: np.random.Generator,
    good_enough: GoodEnough,
) -> DistinctCount:
    if btree := constraints.btree:
        most_hops = _most_hops(allowance)
        if count.low < most_hops:
            hops = skip_count(reader, outcome.column, btree, most_hops)
            if count.at_least <= hops < most_hops:
                return known_count(hops, "index_skip")
            allowance -= hops
            count = count.having_seen(hops)
    if constraints.parent and allowance > 1:
        parent_pages = min(_MOST_PARENT_PAGES, allowance // 2 if btree else allowance)
        count = _under_parent(reader, count, constraints.parent, parent_pages, rng)
        allowance -= parent_pages
    if btree:
        probed = probe(reader, outcome, btree, allowance, rng, good_enough)
        if probed and probed.high * max(count.low, 1) < count.high * probed.low:
            probed = replace(probed, seen=count.at_least)
            count = bounded_count(probed, "index_probes", count.at_most)
    return count


def _under_parent(
    reader: Reader, count: DistinctCount, parent: str, most_pages: int, rng: np.random.Generator
) -> DistinctCount:
    """The count, capped by the referenced table's rows: a hard bound if all were counted."""
    try:
        with open_table([reader.snapshot], parent) as [parent_reader]:
            table = parent_reader.table
            size = min(most_pages // table.fan_out or 1, table.pages)
            pages = np.sort(rng.choice(table.pages, size, replace=False))
            counted = count_rows(parent_reader, pages_at(table.heaps, pages))
    except (AccessError, UsageError, IncompleteError) as error:
        # The estimate stands without it, unless it is our own snapshot that has been lost.
        if reader.snapshot.server.session.connection.closed:
            raise
        logger.info("Estimating without the referenced table %s: %s", parent, error)
        return count
    reader.pages_of_other_tables += size
    rows = estimate_total(table.pages, pages, joined([member.counts for member in counted]))
    if rows.high < count.at_least:  # the key was not enforced for a while
        return count
    at_most = min(count.at_most, rows.seen) if len(pages) == table.pages else count.at_most
    capped = PageEstimate(
        min(count.estimate, rows.estimate),
        min(count.low, rows.low),
        min(count.high, rows.high),
        count.at_least,
    )
    return bounded_count(capped, "foreign_key" if rows.high < count.high else count.method, at_most)


def probe(
    reader: Reader,
    outcome: FinalRound,
    btree: Btree,
    allowance: int,
    rng: np.random.Generator,
    good_enough: GoodEnough,
) -> PageEstimate | None:
    """An estimate from looking sampled values up in the index; None if none is affordable."""
    sample = outcome.sample
    if not len(sample.values):
        return None
    share = len(sample.pages) / sample.total_pages
    strata, seen = stratify(sample, rng)
    # Enough rows to tell that a value is on very many pages, at this column's rows a page.
    sightings = sum(int(stratum.sightings.sum()) for stratum in strata) or 1
    rows_per_sighting = min(len(sample.values) / sightings, float(sample.counts.max()))
    needed_rows = min(_MOST_PROBED_ROWS, 2 * rows_per_sighting * CERTAIN_SIGHTINGS / share)
    most_rows = int(min(needed_rows, allowance / (2 * FEWEST_PROBES))) + 1
    estimate = None
    while not (estimate and good_enough(outcome.column, estimate)):
        waiting = [stratum for stratum in strata if stratum.probed < len(stratum.pages)]
        # A look-up reads an index page and at worst a table page for each row.
        affordable = min(_MOST_PROBES_AT_ONCE, allowance // (most_rows + 1))
        if not waiting or not affordable:
            break
        stratum = max(waiting, key=Stratum.urgency)
        size = min(affordable, max(FEWEST_PROBES, stratum.probed))
        chosen = slice(stratum.probed, stratum.probed + size)
        rows, spans = pages_of_values(
            reader, outcome.column, btree, stratum.pages[chosen], stratum.nths[chosen], most_rows
        )
        stratum.record(spans, rows >= most_rows, share)
        allowance -= int(spans.sum()) + len(spans)
        estimate = estimate_from_probes(sample, strata, seen)
    return estimate
