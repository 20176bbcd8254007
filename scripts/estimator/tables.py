"""Random one-column tables whose distinct count is known, and page samples of them.

Tables too large to hold are reached in two ways. One of local values is repeated in `tiles`, each
with new values. One of scattered values is `thinned`: only that share of its runs is generated,
which leaves a page looking the same and a sample of pages distributed the same.
"""

from dataclasses import dataclass

import numpy as np

from pgsample.arrays import Integers
from pgsample.estimation.distinct.page_model.sample import PageSample
from scripts.estimator.chance import Floats, Rng, log_uniform, patches, pick
from scripts.estimator.keys import measurements, number_values
from scripts.estimator.layouts import place_rows
from scripts.estimator.skews import category_sizes, draw_classes, thinned_sizes

_LAYOUTS = {"scattered": 36, "together": 15, "local": 11, "drifting": 14, "sections": 13}
_LAYOUTS |= {"cycles": 11}
_MOST_PAGES = 150_000


@dataclass(frozen=True)
class GeneratedTable:
    """Page p holds the rows from `bounds[p]` to `bounds[p + 1]`."""

    values: Integers
    bounds: Integers
    distinct: int
    ordered: bool
    tiles: int = 1
    thinned: float = 1.0
    # Each row is repeated this often, which gives long runs at no cost; `bounds` count repeats.
    stretch: int = 1
    # The pages of a thinned table that a sample leaves for each it takes, so as not to share runs.
    spacing: int = 1

    @property
    def pages(self) -> int:
        return round((len(self.bounds) - 1) * self.tiles / self.thinned)

    def sample(self, pages: Integers) -> PageSample:
        held = len(self.bounds) - 1
        if self.thinned < 1:
            # Adjacent pages stay adjacent, and the others are as far apart as there is room for.
            steps = np.minimum(np.diff(pages, prepend=pages[0]), held // len(pages))
            tiles, own = pages * 0, np.cumsum(steps)
        else:
            tiles, own = np.divmod(pages, held)
        starts = self.bounds[own]
        counts = self.bounds[own + 1] - starts
        rows = np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts)
        values = self.values[rows // self.stretch]
        if self.tiles > 1:
            values += np.repeat(tiles, counts) * (np.ptp(self.values) + 1)
        return PageSample(self.pages, pages, counts, values, self.ordered)


def random_table(rng: Rng) -> GeneratedTable:
    rows = int(pick(rng, {log_uniform(rng, 8e4, 1e6): 85, log_uniform(rng, 20, 1e5): 15}))
    kinds = {"mixed": 46, "categories": 14, "parts": 7, "measured": 8, "thinned": 16, "tiled": 9}
    kind = pick(rng, kinds | {"regular": 6})
    if kind == "measured":
        values = measurements(rng, rows)
        return GeneratedTable(
            values, page_bounds(rng, rows), count_values(values), rng.random() < 0.75
        )
    if kind == "thinned":
        return _thinned_table(rng, max(rows, 20_000))
    if kind == "regular":
        return _regular_table(rng, max(rows, 20_000))

    owners, homes, sizes = _populate(rng, rows, kind)
    ordered = rng.random() < 0.5
    # Text is less often in the order of arrival than a surrogate key is.
    order = (
        _key_order(rng, homes, sizes) if ordered or rng.random() < 0.6 else rng.random(len(sizes))
    )
    keys = number_values(rng, order, 1)
    if kind != "tiled" and rng.random() < (0.05 if ordered else 0.25):  # unrelated rows coincide
        merged = np.flatnonzero(rng.random(len(keys)) < log_uniform(rng, 0.01, 0.7))
        keys[merged] = rng.choice(keys, len(merged))
    tiles = int(log_uniform(rng, 2, 1e5)) if kind == "tiled" else 1
    tiles = min(tiles, 2**62 // (int(keys.max()) + 1))
    stretch = int(log_uniform(rng, 2, 30)) if rng.random() < 0.06 else 1
    bounds = page_bounds(rng, len(owners) * stretch)
    if stretch == 1 and rng.random() < 0.07:  # NULLs that lie as the values do
        owners, bounds = _with_nulls(rng, owners, bounds)
    distinct = count_values(keys[np.bincount(owners, minlength=len(keys)) > 0])
    return GeneratedTable(keys[owners], bounds, distinct * tiles, ordered, tiles, stretch=stretch)


def _with_nulls(rng: Rng, owners: Integers, bounds: Integers) -> tuple[Integers, Integers]:
    """Turn some of the values into NULL."""
    kept = rng.random(owners.max() + 1) < rng.uniform(0.05, 0.9)
    kept[owners[0]] = True
    return owners[kept[owners]], np.concatenate([[0], np.cumsum(kept[owners])])[bounds]


def _regular_table(rng: Rng, rows: int) -> GeneratedTable:
    """Rows of one width and values of one size, as programs write them: often in step."""
    common = int(log_uniform(rng, 1, 120))
    run = common * int(log_uniform(rng, 1, 12)) if rng.random() < 0.85 else 1
    per_page = common * int(log_uniform(rng, max(1, 20 / common), 291 / common))
    writers = int(log_uniform(rng, 2, 30)) if rng.random() < 0.3 else 1
    row = np.arange(rows)
    owners = row // (run * writers) * writers + row % writers
    wraps = rng.random() < 0.35
    if wraps:
        owners %= int((owners[-1] + 1) / log_uniform(rng, 1.5, 3000)) + 2
    bounds = np.append(np.arange(0, rows, per_page), rows)
    if rng.random() < 0.25:
        owners, bounds = _with_nulls(rng, owners, bounds)
    order = np.arange(owners.max() + 1.0) if rng.random() < 0.75 else rng.random(owners.max() + 1)
    values = number_values(rng, order, 1)[owners]
    tiles = 1 if wraps or rng.random() < 0.4 else int(log_uniform(rng, 2, 1000))
    return GeneratedTable(values, bounds, count_values(values) * tiles, rng.random() < 0.5, tiles)


def count_values(values: Integers) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(values))))


def _populate(rng: Rng, rows: int, kind: str) -> tuple[Integers, Floats, Integers]:
    """Each row's value, in the table's order; and each value's home and size."""
    layouts = {"together": 3, "local": 1} if kind == "tiled" else _LAYOUTS
    layout = pick(rng, layouts)
    shares = rng.dirichlet(np.full(rng.integers(2, 9), 0.7)) if kind == "parts" else _shares(rng)
    owners, places, homes, sizes = [], [], [], []
    for part, share in enumerate(shares):
        if (kind == "categories" and not part) or (kind == "parts" and rng.random() < 0.3):
            own_sizes = category_sizes(rng, 1 + share * rows)
        else:
            skew = "constant" if layout == "cycles" and rng.random() < 0.3 else _tail(rng, part)
            own_sizes = thinned_sizes(rng, draw_classes(rng, 1 + share * rows, skew), 1)
        placed = place_rows(rng, own_sizes, layout)
        start, length = _region(rng) if part else (0, 1)
        if kind == "parts":
            start, length = shares[:part].sum(), share
        owners.append(placed.owners + sum(map(len, sizes)))
        places.append(start + length * placed.places)
        homes.append(start + length * placed.homes)
        sizes.append(own_sizes)
        layout = pick(rng, layouts) if rng.random() < 0.5 else layout
    in_order = _in_order(np.concatenate(owners), np.concatenate(places))
    return in_order, np.concatenate(homes), np.concatenate(sizes)


def _tail(rng: Rng, part: int) -> str | None:
    """A further population is often one of unique values."""
    return "unique" if part and rng.random() < 0.25 else None


def _thinned_table(rng: Rng, rows: int) -> GeneratedTable:
    share = log_uniform(rng, pick(rng, {3e-3: 1, 3e-6: 1}), 0.5)
    run = log_uniform(rng, 1.1, 20) if rng.random() < 0.2 else 1
    classes = sum(
        draw_classes(rng, runs, _tail(rng, part))
        for part, runs in enumerate(_shares(rng) * rows / run / share)
    )
    sizes = thinned_sizes(rng, classes, share)
    if not len(sizes):
        return _thinned_table(rng, rows)
    distinct = int(classes.sum())
    ordered = rng.random() < 0.45
    values = np.repeat(np.arange(len(sizes)), sizes)
    values = _in_order(values, rng.random(len(values)))
    if ordered:
        values = number_values(rng, rng.random(len(sizes)), len(sizes) / distinct)[values]
    if run > 1:
        values = np.repeat(values, rng.geometric(1 / run, len(values)))
    bounds = page_bounds(rng, len(values))
    spacing = 1 if run == 1 else 4
    return GeneratedTable(values, bounds, distinct, ordered, thinned=share, spacing=spacing)


def _shares(rng: Rng) -> Floats:
    """Of the rows, for each of the populations that are mixed in a column."""
    others = pick(rng, {0: 56, 1: 32, 2: 12})
    shares = np.array(
        [1] + [log_uniform(rng, pick(rng, {0.1: 3, 3e-4: 1}), 1) for _ in range(others)]
    )
    return shares / shares.sum()


def _region(rng: Rng) -> tuple[float, float]:
    """The start and length of a population's places: among the others, or in a part of its own."""
    if rng.random() < 0.65:
        return 0, 1
    length = pick(rng, {1e-3: 1, rng.random(): 1})
    return rng.random() * (1 - length), length


def _in_order(owners: Integers, places: Floats) -> Integers:
    return np.sort((places * 2.0**38).astype(np.int64) << 24 | owners) & (2**24 - 1)


def _key_order(rng: Rng, homes: Floats, sizes: Integers) -> Floats:
    """Keys follow the order of arrival, or popularity, or nothing."""
    kind = pick(rng, {"arrival": 6, "popularity": 2, "none": 2})
    if kind == "arrival":
        return homes
    noise = rng.standard_normal(len(homes))
    return noise if kind == "none" else noise * log_uniform(rng, 0.2, 3) - np.log(sizes)


def page_bounds(rng: Rng, rows: int) -> Integers:
    """Rows of uneven width, NULLs and emptied pages all just change a page's count."""
    per_page = pick(rng, {log_uniform(rng, 25, 291): 80, log_uniform(rng, 1, 25): 16, 0: 4})
    per_page = per_page or log_uniform(rng, 0.002, 1)
    pages = int(np.clip(rows / per_page, 2, max(_MOST_PAGES, rows / 200)))
    places = np.arange(pages) / pages
    match pick(rng, {"even": 45, "widths": 33, "nulls": 12, "stretches": 7, "empty": 3}):
        case "even":
            weights = np.ones(pages)
        case "widths":
            levels = patches(rng, places) * rng.random() + rng.standard_normal(pages) * rng.random()
            weights = np.exp(levels * log_uniform(rng, 0.02, 0.5))
        case "nulls":
            batch = pick(rng, {1: 2, log_uniform(rng, 1, 50): 1})
            weights = rng.poisson(rows / pages / batch, pages) * 1.0
        case "stretches":
            weights = 1 / (
                1 + np.exp(patches(rng, places) * log_uniform(rng, 1, 30) + rng.normal())
            )
        case _:
            weights = (rng.random(pages) < rng.uniform(0.03, 0.9)) * 1.0
    running = np.cumsum(weights + 1e-12)
    return np.concatenate([[0], np.rint(running / running[-1] * rows)]).astype(np.int64)
