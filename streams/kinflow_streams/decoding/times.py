"""Event times, written as ISO 8601 or as an epoch number."""

import polars as pl

from kinflow_streams.clock import DAY, SECOND, now
from kinflow_streams.errors import KinflowError

_ISO_8601 = (
    r"^(?<year>\d{4})-?(?<month>\d\d)-?(?<day>\d\d)"
    r"(?:[Tt ](?<hour>\d\d):?(?<minute>\d\d)(?::?(?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?)?"
    r" ?(?:[Zz]|UTC|(?<zone>[+-]\d\d(?::?\d\d)?))?$"
)
_FAR_FUTURE = 2.0**62


def parse_times(written: pl.Series) -> pl.Series:
    """Microseconds since the epoch, or null where the text is not a time."""
    number = written.cast(pl.Float64, strict=False)
    micros = pl.when(number < 1e11).then(number * SECOND).when(number < 1e14).then(number * 1000).otherwise(number)
    is_time = number.is_finite() & (number > -1e10)
    times = pl.select(pl.when(is_time).then(micros.round().clip(upper_bound=_FAR_FUTURE)).cast(pl.Int64)).to_series()
    if times.null_count() == written.null_count():
        return times
    of_day = (pl.col(name).fill_null("00") for name in ("hour", "minute", "second", "fraction"))
    in_full = pl.format("{}-{}-{}T{}:{}:{}.{}{}", "year", "month", "day", *of_day, pl.col("zone").fill_null("+00"))
    parsed = in_full.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False).dt.epoch("us")
    return times.fill_null(written.str.extract_groups(_ISO_8601).struct.unnest().select(parsed).to_series())


def parse_past_time(written: str) -> int:
    parsed: int | None = parse_times(pl.Series([written.strip()]))[0]
    if parsed is None:
        raise KinflowError(f"{written!r} is not a time. Write it like 2024-05-01T12:00:00Z, or as an epoch number.")
    if parsed > now() + DAY:
        raise KinflowError(f"{written!r} is more than a day in the future. Check the year, or the number's unit.")
    return parsed
