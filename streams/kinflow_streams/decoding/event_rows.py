"""Makes event rows of records. All types go in one pass, so a small mixed batch costs little."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from kinflow_streams.arrays import Array, Mask
from kinflow_streams.decoding.columns import any_filled, byte_lengths, flattened, is_filled, masked, nulls, only
from kinflow_streams.decoding.event_types import RecordTypes
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.decoding.labels import ages, genders
from kinflow_streams.decoding.own_fields import own_word
from kinflow_streams.decoding.post_tags import post_tags
from kinflow_streams.decoding.stand_ins import stand_in_keys
from kinflow_streams.events import SCHEMA, compact_json
from kinflow_streams.kinds import Kind
from kinflow_streams.limits import MAX_ID_BYTES, MAX_TAGS

_NO_ROW = -1
# The kind of row that leaves a column empty, though its record has a value for it.
_NOT_HELD = {
    "user": Kind.ERASE,
    "id": Kind.FOLLOW,
    "gender": Kind.AGE,
    "age": Kind.GENDER,
    "age_at": Kind.GENDER,
    "own": Kind.FOLLOW_ID,
}


class EventRows:
    """A record gives up to two rows: a follow and its id, or a gender and an age."""

    def __init__(
        self, fields: Fields, types: RecordTypes, times: Array, gender_codes: Mapping[str, str], now: int
    ) -> None:
        self._fields, self._types = fields, types
        self._columns = {name: self._ids(name) for name in ("user", "other", "id", "post")}
        self._columns["ts"] = pl.Series(times)
        self._columns["live"] = pl.Series(types.are(*(name for name, type in types.present.items() if type.live)))
        self._first, self._second = types.kinds(), np.full(fields.count, _NO_ROW, np.int8)
        self._add_follows()
        self._add_posts()
        self._add_reactions()
        self._add_labels(times, gender_codes, now)
        self._add_own_fields()
        self._own_labels = self._read_own_labels()

    def of_good_records(self, is_dated: Mask, seed: int) -> pl.DataFrame:
        columns, is_good = self._columns, self._fields.is_good
        columns["key"] = stand_in_keys(columns, self._fields, self._types, is_dated, seed)
        kinds = self._first
        if (self._second != _NO_ROW).any():
            both = np.stack([self._first, self._second], axis=1)
            kept = np.flatnonzero((both != _NO_ROW) & is_good[:, None])
            filled = {name: column for name, column in columns.items() if column.null_count() < len(column)}
            kinds, columns = both.ravel()[kept], pl.DataFrame(filled)[kept // 2].to_dict()
        elif not (is_kept := is_good & (kinds != _NO_ROW)).all():
            mask = pl.Series(is_kept)
            kinds, columns = kinds[is_kept], {name: column.filter(mask) for name, column in columns.items()}
        columns["kind"] = pl.Series(kinds)
        for name in _NOT_HELD.keys() & columns.keys():
            columns[name] = only(columns[name], kinds != _NOT_HELD[name].value)
        rows = _filled_out(columns)
        return pl.concat([rows, *self._own_label_rows()]) if self._own_labels else rows

    def _ids(self, column: str) -> pl.Series:
        fields, types = self._fields, self._types
        sources = {name: type.ids[column] for name, type in types.present.items() if column in type.ids}
        ids = nulls(pl.String, fields.count)
        for field in sorted({source.rstrip("?") for source in sources.values()}):
            required = types.are(*(name for name, source in sources.items() if source == field))
            optional = types.are(*(name for name, source in sources.items() if source == f"{field}?"))
            is_given = fields.check_id(field, required | optional, required)
            ids = fields.column(field) if is_given.all() else fields.column(field).zip_with(pl.Series(is_given), ids)
        return ids

    def _add_follows(self) -> None:
        user, other, id = (self._columns[name] for name in ("user", "other", "id"))
        by_id, has_id = self._types.are("unfollow") & ~is_filled(other), is_filled(id)
        self._fields.reject(by_id & ~has_id, "an unfollow needs `followee` or `id`")
        is_self = self._types.are("follow", "unfollow") & user.eq_missing(other).to_numpy()
        self._first[by_id], self._first[is_self] = Kind.UNFOLLOW_ID, _NO_ROW
        self._second[self._types.are("follow") & has_id & ~is_self] = Kind.FOLLOW_ID

    def _add_posts(self) -> None:
        fields, columns, is_post = self._fields, self._columns, self._types.are("post")
        columns["text"] = fields.text("text", self._types.are("post", "profile"))
        if not is_post.any():
            return
        given = fields.column("tags") if fields.has("tags") else nulls(SCHEMA["tags"], fields.count)
        columns["tags"] = post_tags(given, columns["text"], is_post)
        tags, rows = flattened(columns["tags"])
        too_many = np.bincount(rows, minlength=fields.count) > MAX_TAGS
        too_long = np.bincount(rows[byte_lengths(tags) > MAX_ID_BYTES], minlength=fields.count) > 0
        fields.reject(too_many, f"the post is over the limit of {MAX_TAGS:,} tags")
        fields.reject(too_long, f"a tag is over the limit of {MAX_ID_BYTES:,} bytes")
        for name in filter(fields.has, ("likes", "comments")):
            columns[name] = masked(*fields.whole_number(name, is_post))

    def _add_reactions(self) -> None:
        if (is_reaction := self._types.are("like", "comment", *self._types.own.events)).any():
            count, is_given = self._fields.whole_number("count", is_reaction)
            self._columns["count"] = masked(count + ~is_given, is_reaction)

    def _add_labels(self, times: Array, gender_codes: Mapping[str, str], now: int) -> None:
        self._second[self._types.are("unlabel")] = Kind.AGE
        if (is_label := self._types.are("label")).any():
            gender, has_gender = genders(self._fields, is_label, gender_codes)
            age, age_at, has_age = ages(self._fields, is_label, times, now)
            self._first[is_label & ~has_gender], self._second[has_age] = _NO_ROW, Kind.AGE
            self._columns["gender"] = masked(gender, has_gender)
            self._columns["age"], self._columns["age_at"] = masked(age, has_age), masked(age_at, has_age)

    def _add_own_fields(self) -> None:
        own, fields = self._types.own, self._fields
        if own.events or own.fields:
            where = self._types.are("follow", "post", "like", "comment", *own.events)
            words = [self._types.own_names(), *(own_word(fields, name, where) for name in own.fields)]
            self._columns["own"] = only(compact_json(pl.DataFrame(words)), where & any_filled(words, fields.count))

    def _read_own_labels(self) -> list[tuple[pl.Series, Mask]]:
        """Each label's values, and the records that set or clear it. An `unlabel` that names some clears no more."""
        fields, is_unlabel = self._fields, self._types.are("unlabel")
        if not self._types.own.labels:
            return []
        words = [own_word(fields, name, is_unlabel | self._types.are("label")) for name in self._types.own.labels]
        is_narrow = is_unlabel & any_filled(words, fields.count)
        self._first[is_narrow] = self._second[is_narrow] = _NO_ROW
        return [
            (only(word, ~is_unlabel).alias(word.name), is_filled(word) | (is_unlabel & ~is_narrow)) for word in words
        ]

    def _own_label_rows(self) -> Iterator[pl.DataFrame]:
        for word, where in self._own_labels:
            rows = pl.DataFrame({name: self._columns[name] for name in ("live", "ts", "user")} | {"own": word})
            rows = rows.filter(where & self._fields.is_good)
            yield _filled_out(
                rows.with_columns(kind=pl.lit(Kind.OWN_LABEL.value, pl.Int8), id=pl.lit(word.name)).to_dict()
            )


def _filled_out(columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({n: columns[n] if n in columns else nulls(t, len(columns["kind"])) for n, t in SCHEMA.items()})
