"""A coordinator that always holds a uniform sample of what many sites have seen.

Sites give each item a random key and offer it only if the key is below the last threshold that they
heard. These are state machines: the caller carries the messages. A threshold that is late or lost
costs extra offers and nothing else; an offer may be late or repeated, but must arrive.
"""

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pgsample.errors import UsageError
from pgsample.sampling import state
from pgsample.sampling._input.batches import as_batch, iterate
from pgsample.sampling._input.checks import Seed, generator, whole
from pgsample.sampling.distinct.hashing import hash_value

SiteName = str | int


class Offer(NamedTuple):
    """A site's message to the coordinator: an item that may belong in the sample.

    Attributes
    ----------
    site : the sender's name
    key : the item's random key; the smallest keys make the sample
    item : the item itself
    """

    site: SiteName
    key: float
    item: Any


class Threshold(NamedTuple):
    """The coordinator's message to a site: which items to offer from now on.

    Attributes
    ----------
    site : the receiver's name
    value : the key below which an item is offered
    """

    site: SiteName
    value: float


class Site:
    """One source of items. Its name is mixed into its seed, so all sites may be given the same."""

    def __init__(self, name: SiteName, *, rng: Seed = None) -> None:
        self.name, seed = name, int(generator(rng).integers(2**63))
        self._rng = np.random.default_rng([seed, hash_value(name, 0)])
        self.reset()

    def reset(self) -> None:
        self.seen = self.messages_sent = self._skip = 0
        self.threshold = 1.0

    def add(self, item: Any) -> Offer | None:
        """The message to send to the coordinator, if any."""
        self.seen += 1
        if self._skip:
            self._skip -= 1
            return None
        self.messages_sent += 1
        self._draw_skip()
        return Offer(self.name, self.threshold * self._rng.random(), item)

    def extend(self, items: Iterable[Any]) -> Iterator[Offer]:
        """The offers. Items are read only as it is iterated: deliver replies in between."""
        batch = as_batch(items)
        if batch is None:
            yield from filter(None, map(self.add, iterate("items", items)))
            return
        offset = 0
        while offset < len(batch):
            passed = min(self._skip, len(batch) - offset)
            offset, self.seen, self._skip = offset + passed, self.seen + passed, self._skip - passed
            if offset < len(batch):
                yield from filter(None, map(self.add, batch.take(np.array([offset]))))
                offset += 1

    def receive(self, message: Threshold) -> None:
        if message.value < self.threshold:
            self.threshold = message.value
            self._draw_skip()  # the wait has no memory, so it can start afresh

    def _draw_skip(self) -> None:
        self._skip = int(self._rng.geometric(self.threshold)) - 1 if self.threshold else 2**63

    def __reduce__(self) -> tuple[Any, ...]:
        return state.reduce(self)


class Coordinator(ABC):
    """The holder of the sample: the k items with the smallest keys that sites have offered."""

    def __init__(self, k: int) -> None:
        self.k = whole("k", k)
        self.reset()

    @property
    def sample(self) -> list[Any]:
        """The sample, in random order."""
        return [self._items[entry] for entry in sorted(self._heap, reverse=True)]

    @property
    def messages(self) -> int:
        """The messages sent, in both directions. A broadcast counts once for each site."""
        return self.messages_received + self.messages_sent

    def reset(self) -> None:
        """Forget all items. Reset every site too."""
        self.messages_received = self.messages_sent = 0
        self._heap: list[tuple[float, str]] = []  # negated keys, and their sites
        self._items: dict[tuple[float, str], Any] = {}

    def receive(self, offer: Offer) -> list[Threshold]:
        """The messages to send in answer, each to the site that it names."""
        entry = -offer.key, repr(offer.site)
        if entry not in self._items:
            self._items[entry] = offer.item
            heapq.heappush(self._heap, entry)
            if len(self._heap) > self.k:
                del self._items[heapq.heappop(self._heap)]
        largest_key = 1.0 if len(self._heap) < self.k else -self._heap[0][0] if self.k else 0.0
        answers = self._answer(offer.site, largest_key)
        self.messages_received += 1
        self.messages_sent += len(answers)
        return answers

    @abstractmethod
    def _answer(self, site: SiteName, largest_key: float) -> list[Threshold]: ...

    def __reduce__(self) -> tuple[Any, ...]:
        return state.reduce(self)


class BroadcastCoordinator(Coordinator):
    """A coordinator that tells all sites at once to halve their rate.

    From Cormode, Muthukrishnan, Yi and Zhang (JACM 59(2), 2012).
    """

    def __init__(self, k: int, sites: Iterable[SiteName]) -> None:
        self.sites = list(dict.fromkeys(iterate("sites", sites)))
        if not self.sites:
            raise UsageError("sites must name at least one site.")
        super().__init__(k)

    def reset(self) -> None:
        super().reset()
        self._rate = 1.0

    def _answer(self, site: SiteName, largest_key: float) -> list[Threshold]:
        rate = math.ldexp(1, math.frexp(largest_key)[1]) if largest_key else 0.0
        if rate >= self._rate:
            return []
        self._rate = rate  # the least power of two above every key in the sample
        return [Threshold(name, rate) for name in self.sites]


class ReplyCoordinator(Coordinator):
    """A coordinator that gives the exact threshold, and only to the site that made an offer.

    From Tirthapura and Woodruff (DISC 2011).
    """

    def _answer(self, site: SiteName, largest_key: float) -> list[Threshold]:
        return [Threshold(site, largest_key)]
