"""What an event adds to a counter, and the class that it declares, worked out from the journal's columns."""

import polars as pl

from kinflow_features.own import NUMBERS, Counter, Label
from kinflow_streams.kinds import Kind
from kinflow_streams.limits import MAX_COUNT

OTHER_CLASS = -1


def amount(counter: Counter) -> pl.Expr:
    """In the counter's units, for an event of its kind."""
    weight = pl.col("count") if "count" in NUMBERS[counter.kind] else pl.lit(1)
    conditions = [pl.col("live"), weight > 0]
    if counter.kind == Kind.OWN_EVENT:
        conditions.append(_word("type") == counter.event)
    if counter.is_received:
        conditions.append(pl.col("other").is_not_null())
    for field, values in counter.where:
        is_tags = field == "tags"
        conditions.append(
            pl.col("tags").list.eval(pl.element().is_in(values)).list.any() if is_tags else _word(field).is_in(values)
        )
    conditions += [_number(field, counter.kind) >= least for field, least in counter.at_least]
    value = _number(counter.sum, counter.kind) if counter.sum else weight.cast(pl.Float64)
    units = pl.when(*conditions, value.abs() <= MAX_COUNT).then((value * counter.units).round())
    return units.fill_null(0).cast(pl.Int64).alias(counter.name)


def declared_class(label: Label) -> pl.Expr:
    """Counted from 1; 0 where the label is taken back."""
    numbers = {word: n for n, word in enumerate(label.classes, start=1)}
    return pl.col("live") * pl.col("own").replace_strict(numbers, default=OTHER_CLASS, return_dtype=pl.Int64)


def _word(field: str) -> pl.Expr:
    return pl.col("own").str.json_path_match(f"$.{field}")


def _number(field: str, kind: Kind) -> pl.Expr:
    if field not in NUMBERS[kind]:
        return _word(field).cast(pl.Float64, strict=False).fill_nan(None)
    return (pl.col(field).list.len() if field == "tags" else pl.col(field)).fill_null(0).cast(pl.Float64)
