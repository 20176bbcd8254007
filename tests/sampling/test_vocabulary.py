"""What all samplers promise alike."""

import copy
import gc
import pickle
import subprocess
import sys
import tracemalloc
import weakref
from contextlib import nullcontext, suppress
from itertools import permutations

import numpy as np
import pytest

from pgsample import sampling
from tests.sampling.kinds import FIXED_SIZE, MERGEABLE, WEIGHTED, feed, make, takes_values

FORMS = [None, list, iter, np.array]


@pytest.mark.parametrize("name", FIXED_SIZE)
@pytest.mark.parametrize("form", FORMS)
def test_empty_short_full_and_overfull(name, form):
    for k, n in [(0, 0), (0, 9), (4, 0), (4, 3), (4, 4), (4, 5), (1, 2500), (10**15, 7)]:
        sampler = feed(make(name, k), range(n), form)
        chosen = sampler.sample
        assert (sampler.seen, len(chosen), len(set(chosen))) == (n, min(k, n), min(k, n))
        assert set(chosen) <= set(range(n))
        assert sampler.sample == chosen


@pytest.mark.parametrize("name", FIXED_SIZE)
def test_seeds_repeat_and_reset_starts_afresh(name):
    sampler = feed(make(name, 5), range(1000))
    first = sampler.sample
    assert feed(make(name, 5), range(1000)).sample == first
    assert feed(make(name, 5, rng=1), range(1000)).sample != first
    sampler.sample.clear()
    assert sampler.sample == first
    sampler.reset()
    assert (sampler.seen, sampler.sample) == (0, [])
    assert sorted(feed(sampler, range(3)).sample) == [0, 1, 2]


@pytest.mark.parametrize("name", FIXED_SIZE)
@pytest.mark.parametrize("k", [-1, 2.5, "3", None])
def test_bad_k(name, k):
    with pytest.raises(ValueError, match="k must be a whole number"):
        make(name, k)


@pytest.mark.parametrize("name", WEIGHTED)
@pytest.mark.parametrize("form", [list, iter, np.array])
def test_bad_weights_leave_the_sampler_as_it_was(name, form):
    sampler = feed(make(name, 3), range(50))
    before = sampler.sample
    faults = [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinite")]
    for weight, cause in [*faults, ("1", "a number"), (None, "a number")]:
        with pytest.raises(ValueError, match=cause):
            sampler.add("x", weight)
        with pytest.raises(ValueError, match=cause):
            sampler.extend(form(["x", "y"]), form([1e9, weight]))
    for items, weights, cause in [(3, 2, "fewer"), (2, 3, "more"), (0, 1, "more"), (1, 0, "fewer")]:
        for other_form in (form, iter):
            with pytest.raises(ValueError, match=f"lengths differ: there are {cause} weights"):
                sampler.extend(form(["x"] * items), other_form([1e9] * weights))
    with pytest.raises(ValueError, match=r"mapping\.get"):
        sampler.extend([1, 2], {1: 5, 2: 5})
    assert (sampler.seen, sampler.sample) == (50, before)
    assert len(feed(sampler, range(50, 99)).sample) == 3


@pytest.mark.parametrize("name", WEIGHTED)
def test_a_zero_weight_is_never_chosen(name):
    sampler = make(name, 3)
    sampler.extend(range(500), [float(item in (7, 400)) for item in range(500)])
    sampler.add("last", 0)
    assert (sorted(sampler.sample), sampler.seen) == ([7, 400], 501)


@pytest.mark.parametrize("name", MERGEABLE)
def test_merge_at_every_state(name):
    for left, right in [(0, 0), (0, 9), (9, 0), (1, 2), (2, 3), (9, 9)]:
        one = feed(make(name, 4), range(left), None)
        other = feed(make(name, 4, rng=int(name != "DistinctSampler")), range(left, left + right))
        theirs = other.sample
        assert one.merge(other) is one
        assert (one.seen, len(set(one.sample))) == (left + right, min(4, left + right))
        assert (other.seen, other.sample) == (right, theirs)
        assert len(set(feed(one, range(20, 60)).sample)) == 4


@pytest.mark.parametrize("name", MERGEABLE)
def test_samplers_that_do_not_fit_are_not_merged(name):
    sampler = feed(make(name, 4), range(20))
    before = sampler.sample
    misfits = [(make(name, 5), "k differs"), (sampling.Bernoulli(0.5), "Bernoulli"), ([], "list")]
    if name == "DistinctSampler":
        misfits.append((make(name, 4, rng=1), "hash_seed differs"))
    else:
        misfits += [(sampler, "itself"), (feed(make(name, 4), range(20, 40)), "same seed")]
    for other, cause in misfits:
        with pytest.raises(ValueError, match=cause):
            sampler.merge(other)
    assert (sampler.seen, sampler.sample) == (20, before)


class Heavy(float):
    """A float that weak references can follow."""


@pytest.mark.parametrize("name", [name for name in FIXED_SIZE if name != "TimestampWindow"])
def test_items_held_do_not_grow_with_the_stream(name):
    alive, most, sampler = weakref.WeakSet(), 0, make(name, 10)

    def stream():
        nonlocal most
        for number in range(20_000):
            item = Heavy(number)
            alive.add(item)
            most = max(most, len(alive))
            yield item

    values = [iter([1] * 20_000)] if takes_values(name) else []
    gc.disable()  # so that only dropped references count
    try:
        sampler.extend(stream(), *values)
    finally:
        gc.enable()
    assert most <= 2_100  # one block of read-ahead at the most
    assert len(alive) <= (120 if name == "PriorityWindow" else 40)


def failing(items, error=KeyError):
    yield from items
    raise error


@pytest.mark.parametrize("name", ["VarOpt", "AExpJ"])
def test_an_iterator_that_fails_among_weights_read_ahead_leaves_the_sampler_as_it_was(name):
    sampler = feed(make(name, 3), range(10))
    before = sampler.sample
    with pytest.raises(KeyError):
        sampler.extend(failing(range(100, 120)), [9.0] * 30)
    assert (sampler.seen, sampler.sample) == (10, before)


@pytest.mark.parametrize("name", FIXED_SIZE)
def test_what_a_failing_iterator_delivered_is_kept(name):
    sampler = make(name, 50)
    with pytest.raises(KeyboardInterrupt):
        sampler.extend(failing(range(20), KeyboardInterrupt), *[float] * takes_values(name))
    assert sampler.seen == 20
    assert sampler.sample


@pytest.mark.parametrize("kind", [(sampling.Reservoir, 5), (sampling.Bernoulli, 0.01)])
def test_a_failure_does_not_change_a_uniform_sample(kind):
    interrupted, whole = (kind[0](kind[1], rng=0) for _ in "12")
    with pytest.raises(KeyError):
        interrupted.extend(failing(range(5000)))
    whole.extend(iter(range(5000)))
    assert (interrupted.seen, interrupted.sample) == (5000, whole.sample)


@pytest.mark.parametrize("name", [name for name in MERGEABLE if name != "DistinctSampler"])
def test_shared_random_numbers_are_found_through_earlier_merges(name):
    def part(seed):
        return feed(make(name, 4, rng=seed), range(100))

    for own_seed in (42, 1):
        total = make(name, 4, rng=own_seed).merge(part(42))
        for repeat in (part(42), part(7).merge(part(42))):
            with pytest.raises(ValueError, match="same seed"):
                total.merge(repeat)
    original = part(0)
    twin = copy.deepcopy(original)
    original.reset()
    assert twin.merge(feed(original, range(100))).seen == 200


def test_a_sampler_that_absorbs_its_own_seed_draws_new_keys():
    total = make("BottomK", 20).merge(feed(make("BottomK", 20), range(10_000)))
    offsets = [item % 10_000 for item in feed(total, range(10_000, 20_000)).sample]
    assert np.diff(sorted(offsets)).min() > 1


@pytest.mark.parametrize("name", FIXED_SIZE)
def test_a_shallow_copy_is_a_sampler_of_its_own(name):
    original, untouched = (feed(feed(make(name, 5), range(9)), [9], None) for _ in "12")
    twin = feed(feed(copy.copy(original), [10], None), range(11, 999))
    assert (original.seen, original.sample) == (10, untouched.sample)
    assert feed(original, range(10, 99)).sample == feed(untouched, range(10, 99)).sample
    assert twin.seen == 999


def test_functions_and_hashes_see_each_item_before_the_next_is_read():
    def reused():
        buffer = bytearray(1)
        for buffer[0] in range(100):
            yield buffer

    weighted, strata, distinct = (make(n, 200) for n in ("VarOpt", "Stratified", "DistinctSampler"))
    weighted.extend(reused(), sum)
    strata.extend(reused(), bytes)
    distinct.extend(reused())
    assert weighted.total_weight == 4950
    assert len(strata.counts) == distinct.distinct_count().estimate == 100


def test_no_weights_take_no_memory():
    tracemalloc.start()
    try:
        make("BottomK", 5).extend(range(10**7))
        assert tracemalloc.get_traced_memory()[1] < 50 * 10**6
    finally:
        tracemalloc.stop()


def test_the_common_calls_import_neither_numba_nor_scipy():
    code = (
        "import sys, pgsample; from pgsample.sampling import Reservoir, sample_records;"
        "pgsample.sample(iter(range(99)), 2); pgsample.sample('abc', 2, weights=[1, 2, 3]);"
        "print({'numba', 'scipy', 'psycopg', 'dask'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", [name for name in MERGEABLE if name != "DistinctSampler"])
@pytest.mark.parametrize(("seeds", "is_refused"), [((1, 2), False), ((2, 2), True)])
def test_the_order_of_merges_decides_nothing(name, seeds, is_refused):
    parts = [make(name, 4, rng=1), *(feed(make(name, 4, rng=seed), range(9)) for seed in seeds)]
    for order in permutations(parts):
        for merge_all in (lambda a, b, c: a.merge(b).merge(c), lambda a, b, c: a.merge(b.merge(c))):
            with pytest.raises(ValueError, match="spawn") if is_refused else nullcontext():
                assert merge_all(*copy.deepcopy(order)).seen == 18


def test_no_part_is_forgotten_and_spawned_seeds_differ():
    seeds = pickle.loads(pickle.dumps(np.random.SeedSequence(0).spawn(1100)))
    total = make("Reservoir", 1)
    for seed in seeds:
        total.merge(feed(make("Reservoir", 1, rng=seed), [0]))
    with pytest.raises(ValueError, match="holds already"):
        total.merge(feed(make("Reservoir", 1, rng=seeds[0]), [0]))


def test_two_kinds_merge_either_way_or_neither():
    def fits(one, other):
        with suppress(ValueError):
            return bool(make(one, 1).merge(make(other, 1)))
        return False

    assert all(fits(*pair) == fits(*pair[::-1]) for pair in permutations(MERGEABLE, 2))
