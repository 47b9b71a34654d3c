"""What simulated users write: tags by topic with a long tail, and made-up words that lean with age and gender."""

import numpy as np
import polars as pl
import pyarrow as pa

from kinflow_streams.arrays import Array, Ints, offsets_of

TOPICS = (
    "travel wanderlust beach sunset mountains roadtrip",
    "food dinner recipe baking brunch homemade",
    "fitness gym workout running yoga cardio",
    "music concert guitar vinyl festival jazz",
    "art drawing sketch painting illustration watercolor",
    "gaming esports speedrun console indiegame retro",
    "fashion style outfit vintage sneakers streetwear",
    "pets dog cat puppy kitten rescue",
    "tech coding python startup robotics gadgets",
    "books reading poetry novel library writing",
    "garden flowers plants harvest compost roses",
    "football goal matchday stadium derby league",
)
_SYLLABLES = [consonant + vowel for consonant in "bdgklmnprstv" for vowel in "aeiou"]
_WORDS = pl.Series([first + second for first in _SYLLABLES for second in _SYLLABLES])
_HEAD_TAGS = pl.Series([tag for topic in TOPICS for tag in topic.split()])
_HEAD = len(_HEAD_TAGS) // len(TOPICS)


def _ranks(count: int, size: int, rng: np.random.Generator) -> Ints:
    """From 0 to below `size`, by Zipf's law."""
    return ((size + 1) ** rng.random(count)).astype(np.int64) - 1


def _lists(items: pl.Series, lengths: Ints) -> pl.Series:
    return pl.Series(pa.LargeListArray.from_arrays(offsets_of(lengths), items.to_arrow()))


def tags_for(topics: Ints, distinct: int, rng: np.random.Generator) -> pl.Series:
    """A list of tags for each post, out of about `distinct`. Rare tags come in small circles that go together."""
    lengths = np.minimum(rng.negative_binomial(2, 0.28, len(topics)), 30)
    count, per_topic = int(lengths.sum()), max(distinct // len(TOPICS), _HEAD)
    topic = np.where(rng.random(count) < 0.9, np.repeat(topics, lengths), rng.integers(len(TOPICS), size=count))
    circle = np.repeat(_ranks(len(topics), per_topic // _HEAD, rng), lengths) * _HEAD + _ranks(count, _HEAD, rng)
    rank = np.where(rng.random(count) < 0.5, circle, _ranks(count, per_topic, rng))
    suffix = pl.Series(rank // _HEAD).cast(pl.String).replace("0", "")
    return _lists(_HEAD_TAGS.gather(topic * _HEAD + rank % _HEAD) + suffix, lengths)


def text_for(is_female: Array, bands: Ints, rng: np.random.Generator) -> pl.Series:
    lengths = rng.integers(3, 15, len(bands))
    count = int(lengths.sum())
    dialect = np.choose(
        rng.choice(3, count, p=[0.92, 0.04, 0.04]),
        [0, 1 + np.repeat(is_female, lengths), 3 + np.repeat(bands, lengths)],
    )
    words = (_ranks(count, len(_WORDS), rng) * 7 + dialect * 331) % len(_WORDS)
    return _lists(_WORDS.gather(words), lengths).list.join(" ")
