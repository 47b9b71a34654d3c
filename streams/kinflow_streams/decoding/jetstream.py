"""Bluesky's Jetstream messages as events."""

from typing import Any

import msgspec

from kinflow_streams.decoding.json_faults import BadMessageError

FOLLOWS, POSTS, LIKES = COLLECTIONS = "app.bsky.graph.follow", "app.bsky.feed.post", "app.bsky.feed.like"
_TAG_FEATURE = "app.bsky.richtext.facet#tag"


class _Commit(msgspec.Struct):
    operation: str
    collection: str
    rkey: str
    record: msgspec.Raw = msgspec.field(default_factory=lambda: msgspec.Raw(b"{}"))


class _Account(msgspec.Struct):
    active: bool
    status: str | None = None


class _Message(msgspec.Struct):
    did: str
    time_us: int
    kind: str
    commit: _Commit | None = None
    account: _Account | None = None


class _Link(msgspec.Struct):
    uri: str


class _Follow(msgspec.Struct):
    subject: str


class _Like(msgspec.Struct):
    subject: _Link


class _Reply(msgspec.Struct):
    parent: _Link


class _Feature(msgspec.Struct):
    type: str | None = msgspec.field(default=None, name="$type")
    tag: str | None = None


class _Facet(msgspec.Struct):
    features: list[_Feature] | None = None


class _Post(msgspec.Struct):
    text: str | None = None
    tags: list[str] | None = None
    facets: list[_Facet] | None = None
    reply: _Reply | None = None


def jetstream_events(written: bytes) -> list[dict[str, Any]]:
    message = msgspec.json.decode(written, type=_Message)
    events: list[dict[str, Any]] = []
    if message.kind == "commit":
        if not (commit := message.commit) or commit.operation not in ("create", "update", "delete"):
            raise BadMessageError("a commit needs an `operation` of create, update or delete")
        events = _deleted(commit) if commit.operation == "delete" else _written(commit)
    elif message.account and not message.account.active and message.account.status == "deleted":
        events = [{"type": "erase"}]
    return [event | {"user": message.did, "follower": message.did, "ts": message.time_us} for event in events]


def _written(commit: _Commit) -> list[dict[str, Any]]:
    if commit.collection == FOLLOWS:
        followee = msgspec.json.decode(commit.record, type=_Follow).subject
        return [{"type": "follow", "followee": followee, "id": commit.rkey}]
    if commit.collection == LIKES:
        return _reaction("like", commit.rkey, msgspec.json.decode(commit.record, type=_Like).subject)
    if commit.collection != POSTS:
        return []
    post = msgspec.json.decode(commit.record, type=_Post)
    if post.reply:
        return _reaction("comment", commit.rkey, post.reply.parent)
    features = (feature for facet in post.facets or [] for feature in facet.features or [])
    tags = [feature.tag for feature in features if feature.type == _TAG_FEATURE and feature.tag]
    return [{"type": "post", "post": commit.rkey, "text": post.text, "tags": tags + (post.tags or [])}]


def _reaction(type: str, id: str, to: _Link) -> list[dict[str, Any]]:
    """Feeds and labelling services can be liked too. Those are skipped."""
    if not to.uri.startswith("at://") or to.uri.count("/") != 4:
        raise BadMessageError("a `uri` is not at://AUTHOR/COLLECTION/KEY")
    author, collection, post = to.uri.split("/")[2:]
    return [{"type": type, "id": id, "author": author, "post": post}] if collection == POSTS else []


def _deleted(commit: _Commit) -> list[dict[str, Any]]:
    """A delete names only its key, so it does not tell a post from a reply."""
    types = {FOLLOWS: ["unfollow"], LIKES: ["unlike"], POSTS: ["delete_comment", "delete_post"]}
    return [{"type": type, "id": commit.rkey, "post": commit.rkey} for type in types.get(commit.collection, [])]
