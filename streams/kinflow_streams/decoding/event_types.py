"""For each `type` that users send, the event rows that it becomes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import polars as pl

from kinflow_streams.clock import SECOND, YEAR
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.decoding.tags import post_tags
from kinflow_streams.errors import KinflowError
from kinflow_streams.events import column_keys
from kinflow_streams.kinds import Gender, Kind
from kinflow_streams.limits import MAX_AGE, MAX_ID_BYTES, MAX_TAGS

GENDER_WORDS = dict.fromkeys(["female", "f", "woman"], Gender.FEMALE) | dict.fromkeys(["male", "m", "man"], Gender.MALE)
# A smaller `ts` is a counter or a misread date, such as 20240501. It orders events, but must not age a minor.
_EARLIEST_REAL_TIME = 20 * YEAR


@dataclass(frozen=True)
class Context:
    seed: int
    gender_codes: Mapping[str, str]
    now: int


class Rows:
    """Event rows of one kind: one for each record, or for each record `where` says."""

    def __init__(self, kind: Kind, live: bool = True, where: pl.Series | None = None, **columns: pl.Series) -> None:
        self.kind, self.live, self.where, self.columns = kind, live, where, columns


def _follow(fields: Fields, context: Context) -> Iterator[Rows]:
    user, other, id = fields.id("follower"), fields.id("followee"), fields.id("id", required=False)
    yield Rows(Kind.FOLLOW, where=user != other, user=user, other=other)
    yield Rows(Kind.FOLLOW_ID, where=(user != other) & id.is_not_null(), user=user, other=other, id=id)


def _unfollow(fields: Fields, context: Context) -> Iterator[Rows]:
    user, other, id = fields.id("follower"), fields.id("followee", required=False), fields.id("id", required=False)
    fields.reject(other.is_null() & id.is_null(), "an unfollow needs `followee` or `id`")
    yield Rows(Kind.FOLLOW, live=False, where=user != other, user=user, other=other)
    yield Rows(Kind.UNFOLLOW_ID, where=other.is_null(), user=user, id=id)


def _post(fields: Fields, context: Context) -> Iterator[Rows]:
    user, id, text = fields.id("user"), fields.id("post", required=False), fields.text("text")
    given = fields.records.get_column("tags", default=pl.Series(dtype=pl.List(pl.String)).clear(len(user)))
    tags = post_tags(given, text)
    fields.reject(tags.list.len() > MAX_TAGS, f"the post is over the limit of {MAX_TAGS:,} tags")
    longest = tags.list.eval(pl.element().str.len_bytes()).list.max()
    fields.reject(longest > MAX_ID_BYTES, f"a tag is over the limit of {MAX_ID_BYTES:,} bytes")
    likes, comments = fields.whole_number("likes"), fields.whole_number("comments")
    yield Rows(Kind.POST, user=user, id=id, text=text, tags=tags, likes=likes, comments=comments)


def _reaction(kind: Kind, fields: Fields, context: Context) -> Iterator[Rows]:
    user, author = fields.id("user"), fields.id("author")
    id, post = fields.id("id", required=False), fields.id("post", required=False)
    yield Rows(kind, user=user, other=author, id=id, post=post, count=fields.whole_number("count").fill_null(1))


def _removal(kind: Kind, id_field: str, fields: Fields, context: Context) -> Iterator[Rows]:
    yield Rows(kind, live=False, user=fields.id("user"), id=fields.id(id_field))


def _profile(fields: Fields, context: Context) -> Iterator[Rows]:
    yield Rows(Kind.PROFILE, user=fields.id("user"), text=fields.text("text"))


def _label(fields: Fields, context: Context) -> Iterator[Rows]:
    user = fields.id("user")
    codes = {code.lower(): word.lower() for code, word in context.gender_codes.items()}
    word = fields.word("gender").str.to_lowercase().str.replace(r"^(-?\d+)\.0$", "$1").replace(codes)
    is_number = word.cast(pl.Float64, strict=False).is_finite() | word.is_in(["true", "false"])
    fields.reject(is_number, "`gender` is a bare number or flag: say what it means in the `gender_codes` setting")
    gender = word.replace_strict(GENDER_WORDS, default=Gender.OTHER, return_dtype=pl.Int8)
    yield Rows(Kind.GENDER, where=(word != "").fill_null(False), user=user, gender=gender)

    this_year = datetime.fromtimestamp(context.now / SECOND, UTC).year
    age = fields.whole_number("age", 1, MAX_AGE)
    year = fields.whole_number("birth_year", this_year - MAX_AGE, this_year - 1)
    # Both read as the youngest age that fits, so a minor is never aged early.
    time = fields.records["time"]
    stated_at = pl.when(time >= _EARLIEST_REAL_TIME).then(time).otherwise(context.now)
    age_at = pl.select(
        pl.when(age.is_null()).then(pl.datetime(year, 12, 31).dt.epoch("us")).otherwise(stated_at)
    ).to_series()
    where = age.is_not_null() | year.is_not_null()
    yield Rows(Kind.AGE, where=where, user=user, age=age.fill_null(0), age_at=age_at)


def _unlabel(fields: Fields, context: Context) -> Iterator[Rows]:
    user = fields.id("user")
    yield Rows(Kind.GENDER, live=False, user=user)
    yield Rows(Kind.AGE, live=False, user=user)


def _opt(out: bool, fields: Fields, context: Context) -> Iterator[Rows]:
    yield Rows(Kind.OPT_OUT, live=out, user=fields.id("user"))


def _erase(fields: Fields, context: Context) -> Iterator[Rows]:
    yield Rows(Kind.ERASE, key=pl.Series(column_keys(fields.id("user"), context.seed)))


EVENT_TYPES: dict[str, Callable[[Fields, Context], Iterator[Rows]]] = {
    "follow": _follow,
    "unfollow": _unfollow,
    "post": _post,
    "delete_post": partial(_removal, Kind.POST, "post"),
    "like": partial(_reaction, Kind.LIKE),
    "unlike": partial(_removal, Kind.LIKE, "id"),
    "comment": partial(_reaction, Kind.COMMENT),
    "delete_comment": partial(_removal, Kind.COMMENT, "id"),
    "profile": _profile,
    "label": _label,
    "unlabel": _unlabel,
    "opt_out": partial(_opt, True),
    "opt_in": partial(_opt, False),
    "erase": _erase,
}


def check_event_type(name: str) -> str:
    if name not in EVENT_TYPES:
        raise KinflowError(f"There is no event type {name!r}. Choose from {', '.join(EVENT_TYPES)}.")
    return name
