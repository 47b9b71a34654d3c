"""The views of the counters and labels that the settings add."""

import numpy as np
import polars as pl

from kinflow_features.amounts import OTHER_CLASS, amount, declared_class
from kinflow_features.own import Counter, Label
from kinflow_features.serving.views import USER
from kinflow_features.verification.columns import as_lists, is_close_call, sources
from kinflow_features.verification.facts import Facts
from kinflow_features.verification.scores import propagate
from kinflow_streams.clock import UNDATED
from kinflow_streams.kinds import Kind


def counter_rows(facts: Facts, counter: Counter, now: int) -> pl.DataFrame:
    value, ts = pl.col(counter.name), pl.col("ts")
    by = "other" if counter.is_received else "user"
    events = facts.latest(counter.kind).select(by, ts, amount(counter)).filter(value != 0)
    if counter.half_life:
        totals = events.filter(ts != UNDATED).group_by(by).agg((value * 2 ** ((ts - now) / counter.half_life)).sum())
    else:
        totals = events.group_by(by).agg(value.sum()).filter(value != 0)
    totals = totals.with_columns(facts.ids.gather(totals[by]).alias(USER))
    return totals.select(USER, value if counter.units == 1 else value / counter.units)


def label_rows(facts: Facts, label: Label, keep: tuple[float, ...]) -> pl.DataFrame:
    declared = facts.column(Kind.OWN_LABEL, declared_class(label), id=label.name)
    shares = np.eye(len(label.classes) + 1)[np.maximum(declared, 0) * (1 - facts.opted_out), 1:]
    propagate(shares, facts.graph.links, keep)
    columns = {
        USER: facts.ids,
        label.name: pl.Series(label.classes).gather(shares.argmax(axis=1)),
        f"{label.name}?": is_close_call(shares),
        f"{label.name}_shares": as_lists(shares),
        f"{label.name}_source": sources(declared > 0),
    }
    return pl.DataFrame(columns).filter(shares.any(axis=1) & (declared != OTHER_CLASS) & (facts.opted_out == 0))
