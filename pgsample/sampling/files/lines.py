"""The lines in a block of bytes, counted at once and located only if they are wanted."""

import numpy as np

from pgsample.arrays import Integers
from pgsample.sampling._input.batches import Batch

# Below this share of lines, seeking each beats listing them all.
_SPARSE = 0.02


class Lines(Batch):
    """A block's lines, as bytes with their terminator. Valid until `data` is filled again."""

    def __init__(self, data: bytearray, is_last: bool, terminator: bytes) -> None:
        if is_last and data and not data.endswith(terminator):
            data = data + terminator
        self.used = data.rfind(terminator) + 1
        self._data, self._terminator = data, terminator
        # A bit for each byte, set where a line ends.
        bits = np.packbits(np.frombuffer(data, np.uint8) == terminator[0])
        self._words = np.append(bits, np.zeros(-len(bits) % 8, np.uint8)).view(np.uint64)
        self._counts = np.bitwise_count(self._words)
        self._length = int(self._counts.sum(dtype=np.uint32))

    def __len__(self) -> int:
        return self._length

    def take(self, offsets: Integers) -> list[bytes]:
        if not len(offsets):
            return []
        if len(offsets) > _SPARSE * self._length:
            data, is_end = bytes(self._data), np.unpackbits(self._words.view(np.uint8)).view(bool)
            edges = np.append(0, np.flatnonzero(is_end) + 1)
            spans = zip(edges[offsets].tolist(), edges[offsets + 1].tolist(), strict=True)
            return [data[start:end] for start, end in spans]
        view, seek_back, terminator = memoryview(self._data), self._data.rfind, self._terminator
        ends = self._ends(offsets).tolist()
        return [view[seek_back(terminator, 0, end) + 1 : end + 1].tobytes() for end in ends]

    def _ends(self, offsets: Integers) -> Integers:
        through = self._counts.astype(np.int64).cumsum()
        found = through.searchsorted(offsets, side="right")
        counts = self._counts[found].astype(np.int64)
        places = np.flatnonzero(np.unpackbits(self._words[found].view(np.uint8)).view(bool))
        ends: Integers = found * 64 + places[counts.cumsum() - through[found] + offsets] % 64
        return ends
