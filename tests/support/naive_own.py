"""The documented meaning of own counters and labels, from the settings as they are written."""

import random
from collections import defaultdict

import numpy as np

from support.histories import YESTERDAY, random_history
from support.naive import NaiveNetwork, algorithm_1

OWN = {
    "events": ["share", "view"],
    "fields": ["lang", "seconds", "source"],
    "counters": {
        "all_posts": {"event": "post"},
        "tagged": {"event": "post", "where": {"tags": ["t0", "é1"], "lang": "en"}},
        "liked_tags": {"event": "post", "sum": "tags", "at_least": {"likes": 1}, "half_life_hours": 2},
        "english_likes": {"event": "like", "credit": "author", "where": {"lang": ["en"]}},
        "comment_time": {"event": "comment", "sum": "seconds"},
        "new_followers": {"event": "follow", "credit": "followee", "half_life_hours": 24},
        "searched": {"event": "follow", "where": {"source": "search"}},
        "shares": {"event": "share"},
        "watched": {"event": "view", "credit": "author", "sum": "seconds", "half_life_hours": 12},
        "long_views": {"event": "view", "at_least": {"seconds": 2.5}},
    },
    "labels": {"language": {"classes": ["en", "de", "ja"]}, "spam": {"classes": [True, False]}},
}
_UNDOES = {"unfollow": "follow", "delete_post": "post", "unlike": "like", "delete_comment": "comment"}
_VALUES = {
    "lang": ["en", " EN", "de"],
    "seconds": [1, "3", 2.5, -0.25, 1e6, "long"],
    "source": ["search", "feed"],
    "language": ["en", "De", "ja", "fr"],
    "spam": [True, False, "true"],
}


def own_history(rng: random.Random, count, users):
    events = random_history(rng, count, users, tags=3)
    for _ in range(count // 2):
        user, author = (f"u{rng.randrange(users)}" for _ in "ab")
        type = rng.choice(["share", "view", "view", "undo_share", "undo_view", "label", "label", "unlabel"])
        event = {"type": type, "user": user, "id": f"i{rng.randrange(3)}", "ts": YESTERDAY + rng.randrange(count)}
        events.append(event | rng.choice([{}, {"author": author}, {"author": author, "count": rng.randrange(3)}]))
    for event in events:
        event |= {field: rng.choice(values) for field, values in _VALUES.items() if rng.random() < 0.5}
        event["ts"] -= 3600 * rng.randrange(3)
    events += rng.choices(events, k=count // 10)
    rng.shuffle(events)
    return events


def naive_counter(events, counter, now):
    erased, totals = {event["user"] for event in events if event["type"] == "erase"}, defaultdict(float)
    for event in _standing(events, counter["event"]):
        actor, other = event.get("user") or event["follower"], event.get("author") or event.get("followee")
        user, value = other if "credit" in counter else actor, event.get("count", 1)
        if {actor, other} & erased or actor == event.get("followee") or not (user and value and _fits(event, counter)):
            continue
        if value := _number(event, counter["sum"]) if "sum" in counter else value:
            totals[user] += value * 2 ** ((event["ts"] - now) / 3600 / counter.get("half_life_hours", np.inf))
    return {user: total for user, total in totals.items() if total or "half_life_hours" in counter}


def naive_label(events, name, settings=OWN):
    classes, network, declared = list(map(_word, settings["labels"][name]["classes"])), NaiveNetwork(events), {}
    for event in sorted(events, key=lambda event: event["ts"]):
        if event["type"] == "label" and name in event:
            declared[event["user"]] = _word(event[name])
        elif event["type"] == "unlabel" and (name in event or not event.keys() & settings["labels"]):
            declared.pop(event["user"], None)
    neighbours = defaultdict(set)
    for a, b in network.follows:
        neighbours[a].add(b)
        neighbours[b].add(a)
    hidden = network.opted_out | {user for user, word in declared.items() if word not in classes}
    labels = {user: np.eye(len(classes))[classes.index(word)] for user, word in declared.items() if user not in hidden}
    shares = algorithm_1(neighbours, labels, (0.2,) * 3)
    return {user: (each, user in labels) for user, each in shares.items() if user not in hidden}


def _standing(events, wanted):
    standing, named = {}, defaultdict(set)
    for event in events:
        if event["type"] == "follow" and "id" in event:
            named[event["follower"], event["id"]].add(event["followee"])
    for event in sorted(events, key=lambda event: event["ts"]):
        if _UNDOES.get(event["type"], event["type"].removeprefix("undo_")) != wanted:
            continue
        if wanted == "follow":
            items = [event["followee"]] if "followee" in event else named[event["follower"], event["id"]]
        else:
            items = [event["post" if wanted == "post" else "id"]]
        standing |= {(event.get("user") or event["follower"], item): event for item in items}
    return [event for event in standing.values() if event["type"] == wanted]


def _fits(event, counter):
    for field, values in counter.get("where", {}).items():
        has = event.get("tags", []) if field == "tags" else [_word(event.get(field))]
        if not set(has) & set(values if isinstance(values, list) else [values]):
            return False
    return all((_number(event, field) or 0) >= least for field, least in counter.get("at_least", {}).items())


def _number(event, field):
    if field == "tags":
        return len(set(event["tags"]))
    return None if event.get(field, "long") == "long" else float(event[field])


def _word(value):
    return str(value).strip().lower()
