"""Splits a table of events into one batch for each shard."""

import numpy as np
import polars as pl

from kinflow_features.amounts import amount, declared_class
from kinflow_features.own import NO_OWN, Own
from kinflow_features.state.messages import Batch, Events, TagLists, select
from kinflow_features.structures.names import Named
from kinflow_streams.arrays import Array
from kinflow_streams.clock import UNDATED
from kinflow_streams.decoding.columns import flattened, numbers
from kinflow_streams.events import SCHEMA, EventKeys, event_keys, identity_of, texts_of
from kinflow_streams.keys import shard_of, text_keys
from kinflow_streams.kinds import Kind
from kinflow_streams.texts import Texts

ROUTED_COLUMNS = [name for name in SCHEMA if name not in ("text", "post")]  # text stays on disk

_NO_ROWS = np.zeros(0, np.int64)
_VALUE_COLUMNS = {
    Kind.POST: ["likes", "comments"],
    Kind.LIKE: ["count"],
    Kind.COMMENT: ["count"],
    Kind.OWN_EVENT: ["count"],
    Kind.GENDER: ["gender"],
    Kind.AGE: ["age", "age_at"],
}


def named(ids: pl.Series, seed: int) -> Named:
    texts = texts_of(ids)
    return Named(text_keys(texts, seed), texts)


def split_named(ids: Named, shards: int) -> list[Named]:
    owners = shard_of(ids.keys, shards)
    return [ids] if shards == 1 else [ids.take(np.flatnonzero(owners == shard)) for shard in range(shards)]


def route(table: pl.DataFrame, seed: int, shards: int, own: Own = NO_OWN) -> list[Batch]:
    """Without an `arrival` column, arrivals count from 0, and the shard is told where they really start."""
    keys, kinds = event_keys(table, seed), table["kind"].to_numpy()
    arrival = table["arrival"].to_numpy() if "arrival" in table.columns else np.arange(len(table))
    no_values = np.zeros((len(table), 0), np.int64)
    events = Events(
        keys.user, keys.other, keys.identity, table["live"].to_numpy(), table["ts"].to_numpy(), arrival, no_values
    )
    users = split_named(_named_users(keys), shards)
    erased, owners = keys.user[kinds == Kind.ERASE], shard_of(keys.user, shards)
    post_times = events.ts[(kinds == Kind.POST) & (events.ts != UNDATED)]
    earliest_post = int(post_times.min()) if len(post_times) else None
    present = {Kind(kind) for kind in np.flatnonzero(np.bincount(kinds)).tolist()} - {Kind.ERASE, Kind.PROFILE}
    if not own.counters_of(Kind.OWN_EVENT):
        present -= {Kind.OWN_EVENT}
    if Kind.OWN_LABEL in present:  # some may be of labels that are no longer defined
        is_defined = table["id"].is_in([label.name for label in own.labels], nulls_equal=True).to_numpy()
        owners = np.where((kinds == Kind.OWN_LABEL) & ~is_defined, -1, owners)

    def values(kind: Kind, rows: Array) -> Array:
        if kind == Kind.FOLLOW_ID:
            return identity_of(Kind.UNFOLLOW_ID, keys.user[rows], keys.item[rows])[:, None]
        if kind == Kind.OWN_LABEL:
            return _own_labels(table[rows], own)
        columns = [numbers(table[name])[rows] for name in _VALUE_COLUMNS.get(kind, [])]
        if counters := own.counters_of(kind):
            columns.append(table[rows].select(map(amount, counters)).to_numpy())
        return np.column_stack([no_values[rows], *columns])

    tags, row_of_tag = flattened(table["tags"])
    tag_lists, batches = TagLists(np.bincount(row_of_tag, minlength=len(table)), named(tags, seed)), []
    for shard in range(shards):
        rows = {kind: np.flatnonzero((kinds == kind) & (owners == shard)) for kind in sorted(present)}
        by_kind = {
            kind: select(events, some)._replace(values=values(kind, some)) for kind, some in rows.items() if len(some)
        }
        batches.append(
            Batch(users[shard], erased, earliest_post, by_kind, tag_lists.take(rows.get(Kind.POST, _NO_ROWS)))
        )
    return batches


def _named_users(keys: EventKeys) -> Named:
    """No id is empty, so the empty texts are the nulls."""
    columns = [(keys.user, keys.user_texts), (keys.other, keys.other_texts)]
    given = np.concatenate([column[np.diff(texts.offsets) > 0] for column, texts in columns])
    return Named(given, Texts.joined([texts.without_empty() for _, texts in columns]))


def _own_labels(events: pl.DataFrame, own: Own) -> Array:
    classes = pl.coalesce(pl.when(id=label.name).then(declared_class(label)) for label in own.labels)
    labels = pl.col("id").replace_strict({label.name: n for n, label in enumerate(own.labels)})
    return events.select(classes=classes, labels=labels).to_numpy()
