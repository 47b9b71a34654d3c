"""Turns the `own` settings into definitions, and refuses those that could not work."""

from collections.abc import Collection, Iterable

import polars as pl

from kinflow.settings.own import CounterSettings, OwnSettings
from kinflow_features.own import KINDS, NUMBERS, Counter, Label, Own
from kinflow_features.serving.own_views import own_views
from kinflow_features.serving.references import suggestion
from kinflow_features.serving.views import USER, VIEWS
from kinflow_streams.clock import HOUR
from kinflow_streams.decoding.event_types import EVENT_TYPES, UNDO
from kinflow_streams.decoding.own_fields import plain_words
from kinflow_streams.decoding.tags import normalise_tag
from kinflow_streams.errors import KinflowError
from kinflow_streams.mapping import FIELDS, OwnNames

# For each event, who acts, and then who receives.
_PARTIES = {"follow": ("follower", "followee"), "post": ("user",)}
# An export's own, and the columns of the history and of `verify`.
_RESERVED = ("user_id", "published_at", "event_timestamp", "user", "other", "ts")


def own_names(settings: OwnSettings) -> OwnNames | None:
    """What the decoder must know."""
    own_definitions(settings)
    names = OwnNames(tuple(settings.events), tuple(settings.fields), tuple(settings.labels))
    return names if names != OwnNames() else None


def own_definitions(settings: OwnSettings) -> Own:
    _check_new("events", [*settings.events, *(UNDO + name for name in settings.events)], EVENT_TYPES)
    _check_new("fields", settings.fields, FIELDS)
    _check_new("labels", settings.labels, FIELDS)
    own = Own(
        tuple(_counter(name, written, settings) for name, written in settings.counters.items()),
        tuple(Label(name, _words(written.classes)) for name, written in settings.labels.items()),
    )
    for label in own.labels:
        _check_new(f"labels.{label.name}.classes", label.classes, ())
    views, built_in = own_views(own), [feature for view in VIEWS.values() for feature in view.types]
    _check_new("counters` or `own.labels", (view.name for view in views), [*VIEWS, USER])
    _check_new("counters` or `own.labels", (name for view in views for name in view.types), [*built_in, *_RESERVED])
    return own


def _counter(name: str, written: CounterSettings, settings: OwnSettings) -> Counter:
    def check(setting: str, given: Iterable[str | None], known: Collection[str], declared_in: str = "") -> None:
        for word in given:
            if word is not None and word not in known:
                remedies = [suggestion(word, known)] * bool(known)
                remedies += [f"One of your own must be listed in `own.{declared_in}`."] * bool(declared_in)
                raise KinflowError(
                    f"Setting `own.counters.{name}.{setting}`: {word!r} cannot be used here. {' '.join(remedies)}"
                )

    check("event", [written.event], [*KINDS, *settings.events], "events")
    parties, numbers = _PARTIES.get(written.event, ("user", "author")), NUMBERS[Counter(name, written.event).kind]
    check("credit", [written.credit], parties)
    check("sum", [written.sum], [*numbers, *settings.fields], "fields")
    check("at_least", written.at_least, [*numbers, *settings.fields], "fields")
    check("where", written.where, [*({"tags"} & {*numbers}), *settings.fields], "fields")
    where = {
        field: tuple(map(normalise_tag, values)) if field == "tags" else _words(values)
        for field, values in written.where.items()
    }
    return Counter(
        name,
        written.event,
        written.sum,
        written.credit in parties[1:],
        tuple(sorted(where.items())),
        tuple(sorted(written.at_least.items())),
        written.half_life_hours and written.half_life_hours * HOUR,
    )


def _words(written: list[str]) -> tuple[str, ...]:
    return tuple(plain_words(pl.Series(written)))


def _check_new(setting: str, names: Iterable[str], taken: Iterable[str]) -> None:
    seen = set(taken)
    for name in names:
        if name in seen:
            raise KinflowError(f"Setting `own.{setting}`: the name {name!r} is taken already. Choose another.")
        seen.add(name)
