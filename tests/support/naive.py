"""The documented meaning of events, written as plainly as possible: the twin of the whole fast path."""

from collections import Counter, defaultdict
from itertools import permutations

import numpy as np

AGE_EDGES = [18, 25, 35, 45, 55, 65]
NAMING_FIELDS = ("user", "follower", "followee", "author")


def algorithm_1(neighbours, labels, keep):
    scores = dict(labels)
    for alpha in keep:
        before = dict(scores)
        for user in neighbours.keys() - labels.keys():
            if known := [before[other] for other in neighbours[user] if other in before]:
                mean = np.mean(known, axis=0)
                scores[user] = alpha * before.get(user, mean) + (1 - alpha) * mean
    return scores


class NaiveNetwork:
    """From events in order of arrival, each with a numeric `ts` and plain lower-case tags."""

    def __init__(self, events):
        self.follows, self.opted_out = set(), set()
        self.posts, self.reactions, self.genders, self.ages = {}, {}, {}, {}
        named = defaultdict(set)
        for event in events:
            if event["type"] == "follow" and "id" in event:
                named[event["follower"], event["id"]].add(event["followee"])
        for event in sorted(events, key=lambda event: event["ts"]):
            self._apply(event, named)
        erased = {event["user"] for event in events if event["type"] == "erase"}
        self.follows = {(a, b) for a, b in self.follows if a != b and not {a, b} & erased}
        self.posts = {key: post for key, post in self.posts.items() if key[0] not in erased}
        self.reactions = {key: r for key, r in self.reactions.items() if not {r["user"], r["author"]} & erased}
        self.opted_out |= erased

    def _apply(self, event, named):
        user = event.get("user")
        match event["type"]:
            case "follow":
                self.follows.add((event["follower"], event["followee"]))
            case "unfollow":
                followees = [event["followee"]] if "followee" in event else named[event["follower"], event["id"]]
                self.follows -= {(event["follower"], followee) for followee in followees}
            case "post":
                self.posts[user, event["post"]] = event
            case "delete_post":
                self.posts.pop((user, event["post"]), None)
            case "like" | "comment":
                self.reactions[event["type"], user, event["id"]] = event
            case "unlike" | "delete_comment":
                self.reactions.pop(("like" if event["type"] == "unlike" else "comment", user, event["id"]), None)
            case "label":
                self.genders.update({user: event["gender"]} if "gender" in event else {})
                self.ages.update({user: event["age"]} if "age" in event else {})
            case "unlabel":
                self.genders.pop(user, None)
                self.ages.pop(user, None)
            case "opt_out":
                self.opted_out.add(user)
            case "opt_in":
                self.opted_out.discard(user)

    def counts(self):
        """Each counting feature's values that are not zero or empty."""
        counts = defaultdict(Counter)
        for a, b in self.follows:
            counts["user_graph:followees"][a] += 1
            counts["user_graph:followers"][b] += 1
        shared, own, uses = defaultdict(Counter), defaultdict(Counter), set()
        for (user, _), post in self.posts.items():
            tags = set(post.get("tags", []))
            counts["user_activity:posts"][user] += 1
            counts["user_activity:hashtags"][user] += len(tags)
            counts["user_activity:likes_received"][user] += post.get("likes", 0)
            counts["user_activity:comments_received"][user] += post.get("comments", 0)
            counts["hashtag_stats:posts"].update(tags)
            own[user].update(tags)
            uses |= {(user, tag) for tag in tags}
            for a, b in permutations(tags, 2):
                shared[a][b] += 1
        counts["user_activity:unique_hashtags"].update(user for user, _ in uses)
        counts["hashtag_stats:authors"].update(tag for _, tag in uses)
        for (kind, user, _), reaction in self.reactions.items():
            counts[f"user_activity:{kind}s_given"][user] += reaction.get("count", 1)
            counts[f"user_activity:{kind}s_received"][reaction["author"]] += reaction.get("count", 1)
        for table, tags, posts in (
            (shared, "hashtag_stats:related", "hashtag_stats:related_posts"),
            (own, "user_hashtags:top_tags", "user_hashtags:top_tag_posts"),
        ):
            top = {id: sorted(row.items(), key=lambda pair: (-pair[1], pair[0]))[:20] for id, row in table.items()}
            counts[tags] = {id: [tag for tag, _ in best] for id, best in top.items()}
            counts[posts] = {id: [count for _, count in best] for id, best in top.items()}
        counts = {feature: {id: value for id, value in values.items() if value} for feature, values in counts.items()}
        return {feature: values for feature, values in counts.items() if values}

    def propagation(self, keep=(0.2, 0.2, 0.2)):
        neighbours = defaultdict(set)
        for a, b in self.follows:
            neighbours[a].add(b)
            neighbours[b].add(a)
        binary = {user: float(g == "female") for user, g in self.genders.items() if g in ("female", "male")}
        buckets = {user: np.eye(7)[np.digitize(age, AGE_EDGES)] for user, age in self.ages.items()}
        hidden = {"female": self.opted_out | (self.genders.keys() - binary.keys()), "age": self.opted_out}
        scores = {}
        for name, labels in (("female", binary), ("age", buckets)):
            spread = algorithm_1(neighbours, {u: v for u, v in labels.items() if u not in self.opted_out}, keep)
            scores[f"user_propagation:{name}"] = {u: v for u, v in spread.items() if u not in hidden[name]}
        return scores


def assert_serves(served, events, tolerance=0.002, keep=(0.2, 0.2, 0.2)):
    """`served` maps each feature to the values that are not null, by id."""
    network = NaiveNetwork(events)
    counted = [
        f
        for f in served
        if f.startswith(("user_graph", "user_activity", "user_hashtags", "hashtag_stats"))
        and not f.endswith(("trend", "trend_at", "rise"))
    ]
    counts = {feature: {id: value for id, value in served[feature].items() if value} for feature in counted}
    assert {feature: values for feature, values in counts.items() if values} == network.counts()
    for feature, expected in network.propagation(keep).items():
        assert served.get(feature, {}).keys() == expected.keys()
        for user, score in expected.items():
            assert np.abs(np.array(served[feature][user]) - score).max() <= tolerance, (feature, user)
