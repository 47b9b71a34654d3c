"""The rules for one JSON message, written plainly with the standard library."""

import json
import math
import re
from datetime import UTC, datetime

from kinflow_streams import clock
from kinflow_streams.decoding.tags import normalise_tag
from kinflow_streams.kinds import Gender, Kind

IDS = ("type", "user", "follower", "followee", "author", "id", "post")
NUMBERS = ("ts", "likes", "comments", "count", "age", "birth_year")
GENDERS = dict.fromkeys(["f", "female", "woman"], Gender.FEMALE) | dict.fromkeys(["m", "male", "man"], Gender.MALE)


class RejectedError(Exception):
    pass


def require(condition):
    if not condition:
        raise RejectedError


def naive_rows(message, received):
    """Its event rows without nulls, `key` and `age_at`; None if it is rejected. Texts hold no hashtag or list."""
    try:
        record = _fields(json.loads(message))
        time = _time(record, received)
        return [{"ts": time, "live": True} | _without_nulls(row) for row in _rows(record)]
    except (RejectedError, ValueError):
        return None


def _without_nulls(row):
    return {name: value for name, value in row.items() if value is not None}


def _fields(record):
    require(isinstance(record, dict))
    record = _without_nulls(record)
    for name, value in record.items():
        if name in IDS:
            if type(value) is float and value.is_integer() and abs(value) < 2**53:
                value = int(value)
            require(type(value) in (str, int))
            record[name] = str(value)
        elif name == "tags" and isinstance(value, list):
            require(all(type(tag) in (str, int) for tag in value))
        elif name in ("tags", "text"):
            require(isinstance(value, str))
        elif name in (*NUMBERS, "gender"):
            require(type(value) in (str, int, float) or (name, type(value)) == ("gender", bool))
    return record


def _word(record, name):
    return str(record.get(name, "")).strip()


def _time(record, received):
    if not (word := _word(record, "ts")):
        return received
    if "-" in word[1:] and "e" not in word:
        time = datetime.fromisoformat(word)
        micros = round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1e6)
    else:
        require(math.isfinite(number := float(word)) and number > -1e10)
        micros = round(number * (1e6 if number < 1e11 else 1e3 if number < 1e14 else 1))
    require(micros <= clock.now() + clock.DAY)
    return micros


def _rows(record):
    def id(name, required=True):
        require((record.get(name) or not required) and len(record.get(name, "").encode()) <= 1024)
        return record.get(name) or None

    def whole(name, low=0, high=2**31 - 1):
        if word := _word(record, name):
            require(low <= float(word) <= high and float(word).is_integer())
            return int(float(word))
        return None

    told = {
        "follower": "follow",
        "gender": "label",
        "age": "label",
        "birth_year": "label",
        "tags": "post",
        "text": "post",
    }
    type = _word(record, "type").lower() or next((type for field, type in told.items() if field in record), None)
    if type in ("follow", "unfollow"):
        user, other, name = id("follower"), id("followee", type == "follow"), id("id", False)
        require(other or name)
        if not other:
            yield {"kind": Kind.UNFOLLOW_ID, "user": user, "id": name, "live": False}
        elif user != other:
            yield {"kind": Kind.FOLLOW, "user": user, "other": other, "live": type == "follow"}
            if name and type == "follow":
                yield {"kind": Kind.FOLLOW_ID, "user": user, "other": other, "id": name}
        return
    user, text = id("user"), record.get("text") or None
    if type == "post":
        given = record.get("tags", [])
        tags = [normalise_tag(str(tag)) for tag in (re.split(r"[\s,]+", given) if isinstance(given, str) else given)]
        tags = list(dict.fromkeys(filter(None, tags)))
        require(all(len(tag.encode()) <= 1024 for tag in tags))
        counts = {"likes": whole("likes"), "comments": whole("comments")}
        yield {"kind": Kind.POST, "user": user, "id": id("post", False), "text": text, "tags": tags, **counts}
    elif type in ("like", "comment"):
        count, ids = whole("count"), {"other": id("author"), "id": id("id", False), "post": id("post", False)}
        yield {"kind": Kind[type.upper()], "user": user, "count": 1 if count is None else count, **ids}
    elif type in ("delete_post", "unlike", "delete_comment"):
        kind = Kind[type.removeprefix("delete_").removeprefix("un").upper()]
        yield {"kind": kind, "user": user, "id": id("post" if kind == Kind.POST else "id"), "live": False}
    elif type == "label":
        year = datetime.now(UTC).year
        word, age, born = (
            _word(record, "gender").lower(),
            whole("age", 1, 120),
            whole("birth_year", year - 120, year - 1),
        )
        require(word not in ("true", "false") and not re.fullmatch(r"-?[\d.]+(e[+-]?\d+)?", word))
        if word:
            yield {"kind": Kind.GENDER, "user": user, "gender": GENDERS.get(word, Gender.OTHER)}
        if age or born:
            yield {"kind": Kind.AGE, "user": user, "age": age or 0}
    elif type == "unlabel":
        yield from ({"kind": kind, "user": user, "live": False} for kind in (Kind.GENDER, Kind.AGE))
    elif type == "profile":
        yield {"kind": Kind.PROFILE, "user": user, "text": text}
    elif type in ("opt_out", "opt_in"):
        yield {"kind": Kind.OPT_OUT, "user": user, "live": type == "opt_out"}
    else:
        require(type == "erase")
        yield {"kind": Kind.ERASE}
