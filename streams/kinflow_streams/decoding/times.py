"""Event times, written as ISO 8601 or as an epoch number."""

import numpy as np
import polars as pl

from kinflow_streams.arrays import Array
from kinflow_streams.clock import DAY, SECOND, UNDATED, YEAR, now
from kinflow_streams.decoding.columns import is_filled
from kinflow_streams.errors import InvalidTimeError

_ISO_8601 = (
    r"^(?<year>\d{4})[-/]?(?<month>\d\d)[-/]?(?<day>\d\d)"
    r"(?:[Tt ](?<hour>\d\d):?(?<minute>\d\d)(?::?(?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?)?"
    r" ?(?:[Zz]|UTC|(?<zone>[+-]\d\d(?::?\d\d)?))?$"
)
_FAR_FUTURE = 2.0**62
# A smaller `ts` is a counter or a misread date, such as 20240501.
EARLIEST_REAL_TIME = 20 * YEAR


def parse_times(written: pl.Series) -> Array:
    """Microseconds since the epoch, from text, numbers or times. What is not a time gives `UNDATED`.

    >>> set(map(format_time, parse_times(pl.Series(["2024-05-01 14:00+02", "1714564800", "1714564800000"])).tolist()))
    {'2024-05-01T12:00:00Z'}
    """
    if written.null_count() == len(written):
        return np.full(len(written), UNDATED)
    if written.dtype == pl.Datetime:
        return _micros(written)
    number = written.cast(pl.Float64, strict=False).to_numpy()
    scale = np.where(number < 1e11, SECOND, np.where(number < 1e14, 1000, 1))
    micros = np.rint(np.clip(number, -1e10, _FAR_FUTURE) * scale)
    times = np.where(np.isfinite(number) & (number > -1e10), micros, UNDATED).astype(np.int64)
    if written.dtype == pl.String:
        for parse in (_in_full, _in_any_form):  # the first is quicker, and the usual form
            if (left := is_filled(written) & (times == UNDATED)).any():
                times[left] = _micros(parse(written.filter(pl.Series(left))))
    return times


def _in_full(written: pl.Series) -> pl.Series:
    return written.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False, cache=False)


def _in_any_form(written: pl.Series) -> pl.Series:
    of_day = (pl.col(name).fill_null("00") for name in ("hour", "minute", "second", "fraction"))
    in_full = pl.format("{}-{}-{}T{}:{}:{}.{}{}", "year", "month", "day", *of_day, pl.col("zone").fill_null("+00"))
    return _in_full(written.str.extract_groups(_ISO_8601).struct.unnest().select(in_full).to_series())


def _micros(times: pl.Series) -> Array:
    return times.dt.epoch("us").fill_null(UNDATED).to_numpy()


def format_time(micros: int) -> str:
    return f"{np.datetime64(micros, 'us').astype('datetime64[s]')}Z"


def parse_past_time(written: str) -> int:
    parsed = int(parse_times(pl.Series([written.strip()]))[0])
    if parsed == UNDATED:
        raise InvalidTimeError(f"{written!r} is not a time. Write it like 2024-05-01T12:00:00Z, or as an epoch number.")
    if parsed > now() + DAY:
        raise InvalidTimeError(f"{written!r} is more than a day in the future. Check the year, or the number's unit.")
    return parsed
