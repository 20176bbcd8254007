import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsample import sampling
from pgsample.sampling import inclusion_test, joint_test

BY_COUNT = ["ChainSample", "SequenceWindow"]
BY_TIME = ["PriorityWindow", "TimestampWindow"]


@pytest.mark.parametrize("name", BY_COUNT + BY_TIME)
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 6), st.integers(1, 20), st.lists(st.integers(0, 45), max_size=12))
def test_the_sample_is_always_k_different_items_of_the_window(name, k, window, lengths):
    sampler, end = getattr(sampling, name)(k, window, rng=0), 0
    for length in lengths:
        sampler.extend(*[range(end, end + length)] * (1 + (name in BY_TIME)))
        end += length
        active, chosen = range(max(end - window, 0), end), sampler.sample
        assert chosen == sorted(set(chosen) & set(active))
        assert len(chosen) == min(k, len(active))


@pytest.mark.parametrize("name", BY_COUNT + BY_TIME)
def test_uniform_when_read_after_every_item(name):
    def sampler(items, k, rng):
        window = getattr(sampling, name)(k, len(items), rng=rng)
        for item in range(-7, len(items)):
            window.add(*[item] * (1 + (name in BY_TIME)))
            assert window.stored
        return window.sample

    assert joint_test(sampler, 4, 2, runs=800, rng=0).passed


def test_chains_with_replacement_do_not_favour_the_newest_item():
    chains = sampling.ChainSample(30_000, 3, replace=True, rng=0)
    for item in range(-6, 3):
        chains.extend([item])
    draws = iter(chains.sample)
    assert inclusion_test(lambda *_: [next(draws)], [1 / 3] * 3, 1, runs=30_000).passed


@pytest.mark.parametrize("name", BY_TIME)
def test_a_burst_that_partly_expired_is_sampled_fairly(name):
    times = [0] * 2 + [1] * 5 + [2] * 6 + [9]

    def sampler(items, k, rng):
        window = getattr(sampling, name)(k, 10, rng=rng)
        window.extend(range(-2, 12), times)
        window.advance(10)
        return window.sample

    assert inclusion_test(sampler, [1 / 12] * 12, 1, runs=3000, rng=0).passed


@pytest.mark.parametrize("name", BY_TIME)
def test_time_passes_but_never_goes_back(name):
    window = getattr(sampling, name)(2, 10, rng=0)
    window.extend("abcdef", [0, 0, 1, 1, 1, 5])
    for call in (lambda: window.add("x", 4), lambda: window.extend("xy", [7, 6])):
        with pytest.raises(ValueError, match="Time goes back"):
            call()
    window.advance(11)
    assert window.sample == ["f"]
    window.advance(15)
    assert (window.sample, window.stored, window.seen) == ([], 0, 6)


def test_memory_bounds():
    k, n = 20, 4096
    stored = {}
    for name in BY_COUNT + BY_TIME:
        sampler, stored[name] = getattr(sampling, name)(k, n, rng=0), []
        for part in np.array_split(np.arange(20 * n), 300):
            sampler.extend(*[part] * (1 + (name in BY_TIME)))
            stored[name].append(sampler.stored)
    assert max(stored["SequenceWindow"]) <= 2 * k
    assert max(stored["TimestampWindow"]) <= k * (2 * math.log2(n) + 3)
    assert np.mean(stored["ChainSample"]) <= k * (math.e + 1)
    expected = k * (1 + sum(1 / i for i in range(k + 1, n + 1)))
    assert np.mean(stored["PriorityWindow"][15:]) == pytest.approx(expected, rel=0.05)


def test_random_pairing_is_uniform_while_deletions_are_outstanding():
    # Four of the most members that there ever were, six, are left: the size is hypergeometric.
    chances = {(): 1 / 15, **{(i,): 2 / 15 for i in range(4)}}
    chances |= {(i, j): 1 / 15 for i in range(4) for j in range(i + 1, 4)}

    def sampler(items, k, rng):
        pairing = sampling.RandomPairing(k, rng=rng)
        pairing.extend(range(-3, 3))
        for doomed in (-1, -2, -3):
            pairing.remove(doomed)
        pairing.add(3)
        return pairing.sample

    assert joint_test(sampler, 4, 2, runs=2000, rng=0, probabilities=chances).passed


def test_random_pairing_refuses_what_it_can_see_is_wrong():
    pairing = sampling.RandomPairing(5)
    pairing.extend("ab")
    for call, cause in [(pairing.add, "twice"), (pairing.extend, "twice")]:
        with pytest.raises(ValueError, match=cause):
            call("a")
    with pytest.raises(ValueError, match="never added"):
        pairing.remove("z")
    assert (pairing.sample, pairing.population) == (["a", "b"], 2)


@pytest.mark.parametrize("name", BY_TIME)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from([2, 99]),
    st.sampled_from([0, 3, 20]),
    st.lists(st.lists(st.integers(-8, 3), max_size=12), max_size=8),
    st.sampled_from([None, list, iter]),
)
def test_late_items_enter_or_are_counted(name, k, lateness, chunks, form):
    window = getattr(sampling, name)(k, 10, lateness=lateness, rng=0)
    window.advance(now := 0)
    taken, late = [], 0
    for steps in chunks:
        events = []
        for step in steps:
            events.append((now + step, len(taken) + late))
            late += step < -lateness
            taken += events[-1:] * (step >= -lateness)
            now += max(step, 0)
        if form:
            window.extend(form(events), form([time for time, _ in events]))
        for event in [] if form else events:
            window.add(event, event[0])
        window.advance(now := now + 1)
        active, chosen = {event for event in taken if now - event[0] < 10}, window.sample
        assert chosen == sorted(set(chosen) & active) == window.sample
        assert (len(chosen), window.seen, window.late) == (min(k, len(active)), len(taken), late)


@pytest.mark.parametrize("name", BY_TIME)
def test_late_items_are_as_likely_as_others(name):
    def sampler(items, k, rng):
        window = getattr(sampling, name)(k, 6, lateness=2, rng=rng)
        for times in ([-3, -1, -2, 1], [0, -1, 3, 2], [5, 4]):
            window.extend(times, times)
        return window.sample

    assert joint_test(sampler, 6, 2, runs=600, rng=0).passed


@pytest.mark.parametrize("name", BY_TIME)
def test_without_a_lateness_an_iterator_loses_only_its_late_item(name):
    window, times = getattr(sampling, name)(600, 10**6), [*range(99), 5.5, *range(99, 3000)]
    events = iter(times)
    with pytest.raises(ValueError, match="`lateness`"):
        window.extend(events, float)
    window.extend(events, float)
    assert (window.seen, window.late) == (3000, 1)


def test_pending_items_do_not_grow_with_the_stream():
    window = sampling.TimestampWindow(2, 10**4, lateness=100, rng=0)
    window.extend(iter(range(20_000)), float)
    assert window.stored <= 2 * 101 + 2 * (2 * math.log2(10**4) + 3)
