"""Events that were posted to a running pipeline, as a source. Each request counts once, however often it is read."""

from collections.abc import Mapping, Sequence
from itertools import chain

import msgspec
import numpy as np
import polars as pl

from kinflow_streams.decoding.decoder import Decoded, decode
from kinflow_streams.decoding.json_records import parse_json
from kinflow_streams.mapping import OwnNames, SourceMapping
from kinflow_streams.places import POSTED_SOURCE
from kinflow_streams.sources.posted_batch import Batch, Outcome, Reject

REMEMBERED = 20_000  # ids of batches and keys of requests

# Stored places. The ids go round a ring, so they are committed with their events and yet take bounded room.
_COUNT_PLACE, _RING_PLACE = "posted", "posted:"


class PostedEvents:
    def __init__(
        self, positions: Mapping[str, int], seed: int, gender_codes: Mapping[str, str], own: OwnNames | None = None
    ) -> None:
        self._mapping = SourceMapping(own=own)
        self._seed, self._gender_codes, self._count = seed, gender_codes, positions.get(_COUNT_PLACE, 0)
        self._ring = {place: id for place, id in positions.items() if place.startswith(_RING_PLACE)}
        self._seen = set(self._ring.values())

    def read(self, stored: bytes) -> tuple[Decoded, dict[str, int], list[Outcome]]:
        """What to commit, the positions to commit with it, and what to tell each request after that."""
        batch, positions = msgspec.msgpack.decode(stored, type=Batch), dict[str, int]()
        is_new = self._remember(batch.id, positions)  # if not, the pipeline was reloaded before it could answer
        outcomes = [Outcome(len(post.messages)) for post in batch.posts]
        fresh, old = list[int](), list[int]()
        for n, post in enumerate(batch.posts):
            outcomes[n].repeated = is_new and post.key is not None and not self._remember(post.key, positions)
            (fresh if is_new and not outcomes[n].repeated else old).append(n)
        if old:
            self._decode(batch, old, outcomes)
        return self._decode(batch, fresh, outcomes), positions, outcomes

    def _remember(self, id: int, positions: dict[str, int]) -> bool:
        """Whether it is new."""
        if id in self._seen:
            return False
        place = f"{_RING_PLACE}{self._count % REMEMBERED}"
        self._seen.discard(self._ring.get(place, id))
        self._seen.add(id)
        self._ring[place], self._count = id, self._count + 1
        positions |= {place: id, _COUNT_PLACE: self._count}
        return True

    def _decode(self, batch: Batch, chosen: Sequence[int], outcomes: list[Outcome]) -> Decoded:
        """Many requests in one pass. Their rejects are noted in their outcomes."""
        posts, places = [batch.posts[n] for n in chosen], {f"http:{batch.id:x}/{n}": n for n in chosen}
        sizes = np.array([len(post.messages) for post in posts], np.int64)
        owners = np.repeat(np.arange(len(posts)), sizes)
        origins = {
            "source": pl.repeat(POSTED_SOURCE, len(owners), eager=True),
            "position": np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners],
            "place": pl.Series(list(places), dtype=pl.String).gather(owners),
            "received": np.array([post.received for post in posts], np.int64)[owners],
        }
        chunk = parse_json(
            list(chain.from_iterable(post.messages for post in posts)), pl.DataFrame(origins), self._mapping
        )
        decoded = decode(chunk, self._seed, self._gender_codes)
        for place, index, cause in decoded.dead_letters.select("place", "position", "cause").iter_rows():
            outcome = outcomes[places[place]]
            outcome.accepted, outcome.rejected = outcome.accepted - 1, outcome.rejected + 1
            outcome.rejects.append(Reject(index, cause))
        return decoded
