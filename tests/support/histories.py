"""Random event histories over few ids and times, so that edits, undoings, ties and duplicates are common."""

import itertools
import random
import time

from hypothesis import strategies as st

YESTERDAY = int(time.time()) - 86_400

WEIGHTS = {
    "follow": 30, "unfollow": 10, "post": 15, "delete_post": 4, "like": 5, "unlike": 2, "comment": 3,
    "delete_comment": 1, "label": 8, "unlabel": 1, "opt_out": 1, "opt_in": 1, "profile": 1, "erase": 0.3,
}  # fmt: skip


def follow(follower, followee):
    return {"type": "follow", "follower": follower, "followee": followee}


def random_history(rng: random.Random, count, users=12, tags=30, types=tuple(WEIGHTS)):
    def pick(prefix, size):
        return f"{prefix}{int(size * rng.random() ** 2)}"

    def event(kind):
        user, other, id = pick("u", users), pick("u", users), pick("i", 4)
        if kind == "follow":
            return {"follower": user, "followee": other, **rng.choice([{}, {"id": id}])}
        if kind == "unfollow":
            return {"follower": user, **rng.choice([{"followee": other}, {"id": id}])}
        some_tags = [pick(rng.choice("tté"), tags) for _ in range(rng.choice([0, 1, 3, 5, 28]))]
        reaction = {"id": id, "author": other, **rng.choice([{}, {"count": rng.randrange(3)}])}
        gender, age = {"gender": rng.choice(["female", "male", "female", "male", "x"])}, {"age": rng.randrange(10, 80)}
        fields = {
            "post": {"post": id, "tags": some_tags, "likes": rng.randrange(3), "comments": rng.randrange(2)},
            "delete_post": {"post": id},
            "like": reaction,
            "comment": reaction,
            "unlike": {"id": id},
            "delete_comment": {"id": id},
            "label": rng.choice([gender, age, gender | age]),
        }
        return {"user": user, **fields.get(kind, {})}

    kinds = rng.choices(types, [WEIGHTS[kind] for kind in types], k=count)
    return [{"type": kind, **event(kind), "ts": YESTERDAY + rng.randrange(count // 4 + 1)} for kind in kinds]


@st.composite
def batched_histories(draw, most=300, **options):
    """A history, cut into batches of any sizes."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    events = random_history(rng, draw(st.integers(1, most)), users=draw(st.integers(2, 40)), **options)
    cuts = sorted(draw(st.sets(st.integers(0, len(events)), max_size=8)) | {0, len(events)})
    return [events[start:end] for start, end in itertools.pairwise(cuts)]
