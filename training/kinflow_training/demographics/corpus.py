"""What users have written, split by user into parts on disk, so that it is never all in memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from kinflow_streams.arrays import Keys
from kinflow_streams.events import column_keys
from kinflow_streams.journal.compaction import winning_events
from kinflow_streams.journal.journal import Journal
from kinflow_streams.keys import combine
from kinflow_streams.kinds import Kind

# Scripts that leave no spaces between words are cut into characters; pairs of those then stand for words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Extended_Pictographic}"
_WORD = rf"[{_UNSPACED}]|[\w--[{_UNSPACED}]]+"
_JOURNAL_BYTES_PER_PART = 8 * 2**20


class Corpus:
    """Posts and profiles. Users, words and tags are all given by key."""

    def __init__(self, journal: Journal, folder: Path) -> None:
        self._seed, self._folder = journal.header.seed, folder
        folder.mkdir()
        parts = sum(part.path.stat().st_size for part in journal.parts()) // _JOURNAL_BYTES_PER_PART + 1
        has_content = pl.col("text").is_not_null() | (pl.col("tags").list.len() > 0)
        for n, events in enumerate(winning_events(journal.parts(), self._seed, [Kind.POST, Kind.PROFILE])):
            events = events.filter(has_content)
            texts = events.select("ts", "text", "tags", user=column_keys(events["user"], self._seed))
            for (part,), some in texts.group_by(pl.col("user") % parts):
                some.write_parquet(folder / f"{part}-{n}.parquet")
        self.users = np.unique(np.concatenate([np.zeros(0, np.int64), *(part["user"] for part in self._parts())]))

    def term_counts(self, users: Keys | None = None) -> Iterator[pl.DataFrame]:
        """`user`, `term` and the `count` of their texts that have it, for some of the users at a time.

        A term is a word, two in a row, or a tag. Repeats within a text tell of its subject, not of its author.
        """
        for texts in self._parts(users):
            words = self._words(texts)
            word, text = words["term"].to_numpy(), words["text"].to_numpy()
            pairs = words[1:].with_columns(term=combine(word[:-1], word[1:])).filter(text[:-1] == text[1:])
            tags = texts.select("user", "tags").explode("tags").drop_nulls()
            tags = tags.select("user", term=column_keys("#" + tags["tags"], self._seed))
            terms = pl.concat([words.unique().drop("text"), pairs.unique().drop("text"), tags])
            yield terms.group_by("user", "term").len("count")

    def latest_words(self, most: int) -> pl.DataFrame:
        """Each `user` with words, and the list of their last `words`."""
        parts = [self._words(texts.sort("ts", maintain_order=True)) for texts in self._parts()]
        lists = (words.group_by("user").agg(words=pl.col("term").tail(most)) for words in parts)
        return pl.concat([pl.DataFrame(schema={"user": pl.Int64, "words": pl.List(pl.Int64)}), *lists])

    def _words(self, texts: pl.DataFrame) -> pl.DataFrame:
        found = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
        words = texts.select("user", word=found).with_row_index("text").explode("word").drop_nulls()
        return words.select("user", "text", term=column_keys(words["word"], self._seed))

    def _parts(self, users: Keys | None = None) -> Iterator[pl.DataFrame]:
        for part in sorted({path.name.split("-")[0] for path in self._folder.iterdir()}):
            texts = pl.read_parquet(sorted(self._folder.glob(f"{part}-*")), glob=False)
            yield texts if users is None else texts.filter(pl.col("user").is_in(pl.Series(users).implode()))
