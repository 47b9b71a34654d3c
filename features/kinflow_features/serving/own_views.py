"""The view of each counter and label that the settings add. Its meanings spell the whole definition out."""

from kinflow_features.own import Counter, Label, Own
from kinflow_features.serving.home_views import with_own
from kinflow_features.serving.views import COUNT, SCORE, TEXT, TIME, USER, VECTOR, Feature, View, Views
from kinflow_streams.clock import HOUR


def counter_view(counter: Counter) -> View:
    meaning = [f"The sum of `{counter.sum}` over" if counter.sum else "The count of", f"`{counter.event}` events"]
    meaning.append("to this user" if counter.is_received else "by this user")
    meaning += [f"with `{field}` in {list(values)}" for field, values in counter.where]
    meaning += [f"with `{field}` at least {least}" for field, least in counter.at_least]
    if not counter.half_life:
        return _view(Feature(counter.name, COUNT if counter.units == 1 else SCORE, " ".join(meaning)))
    return _view(
        Feature(counter.name, SCORE, f"{' '.join(meaning)}, each halved every {counter.half_life / HOUR:g} hours"),
        Feature(f"{counter.name}_at", TIME, f"When `{counter.name}` was computed"),
    )


def label_view(label: Label) -> View:
    return _view(
        Feature(label.name, TEXT, "The class with the largest share"),
        Feature(f"{label.name}_shares", VECTOR, f"Propagated shares of {list(label.classes)}"),
        Feature(f"{label.name}_source", TEXT, "`declared` or `inferred`"),
    )


def own_views(own: Own) -> list[View]:
    return [*map(counter_view, own.counters), *map(label_view, own.labels)]


def all_views(own: Own) -> Views:
    return with_own(own_views(own))


def _view(*features: Feature) -> View:
    return View(f"user_{features[0].name}", USER, features)
