"""Reads genders and ages."""

from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np
import polars as pl

from kinflow_streams.arrays import Array, Mask
from kinflow_streams.clock import DAY, SECOND
from kinflow_streams.decoding.columns import byte_lengths
from kinflow_streams.decoding.fields import Fields
from kinflow_streams.decoding.times import EARLIEST_REAL_TIME
from kinflow_streams.kinds import Gender
from kinflow_streams.limits import MAX_AGE

GENDER_WORDS = dict.fromkeys(["female", "f", "woman"], Gender.FEMALE) | dict.fromkeys(["male", "m", "man"], Gender.MALE)


def genders(fields: Fields, where: Mask, gender_codes: Mapping[str, str]) -> tuple[Array, Mask]:
    """The genders, and where one is stated."""
    word = fields.word("gender").str.normalize("NFKC").str.to_lowercase()
    word = word.str.replace(r"^(-?\d+)\.0$|^(\pL+)[.\x00]+$", "$1$2")
    if gender_codes:
        word = word.replace({code.lower(): meaning.lower() for code, meaning in gender_codes.items()})
    is_number = np.isfinite(word.cast(pl.Float64, strict=False).to_numpy())
    is_number |= word.is_in(["true", "false"], nulls_equal=True).to_numpy()
    cause = "`gender` is a bare number or flag: say what it means in the `gender_codes` setting"
    fields.reject(where & is_number, cause)
    gender = word.replace_strict(GENDER_WORDS, default=Gender.OTHER, return_dtype=pl.Int8)
    return gender.to_numpy(), where & (byte_lengths(word) > 0)


def ages(fields: Fields, where: Mask, times: Array, now: int) -> tuple[Array, Array, Mask]:
    """The ages, the time at which each was reached, and where one is stated."""
    this_year = datetime.fromtimestamp(now / SECOND, UTC).year
    age, has_age = fields.whole_number("age", where, 1, MAX_AGE)
    year, has_year = fields.whole_number("birth_year", where, this_year - MAX_AGE, this_year - 1)
    # Both read as the youngest age that fits, so a minor is never aged early.
    stated_at = np.where(times >= EARLIEST_REAL_TIME, times, now)  # nor by a counter in `ts`
    end_of_year = (year - 1969).astype("datetime64[Y]").astype("datetime64[us]").astype(np.int64) - DAY
    return age.astype(np.int8), np.where(has_age, stated_at, end_of_year), has_age | has_year
