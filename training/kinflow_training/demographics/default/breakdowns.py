"""Whom the default model gets wrong: by their number of links, and by gender and age."""

from collections.abc import Mapping

import numpy as np

from kinflow_features.labels import AGE, AGE_BUCKETS, GENDER, GENDERS
from kinflow_streams.arrays import Floats, Mask
from kinflow_training.demographics.held_out import HeldOut
from kinflow_training.result_table import ResultTable

_DEGREE_BANDS = {
    "0": (0, 0),
    "1": (1, 1),
    "2-5": (2, 5),
    "6-20": (6, 20),
    "21-100": (21, 100),
    "over 100": (101, np.inf),
}


def error_tables(test: HeldOut, shares: Floats) -> list[ResultTable]:
    degree = test.graph.degrees[test.users, 2]
    by_degree = {band: (degree >= low) & (degree <= high) for band, (low, high) in _DEGREE_BANDS.items()}
    by_group = {
        name: test.truth[:, label] == n
        for label, names in ((GENDER, GENDERS), (AGE, AGE_BUCKETS))
        for n, name in enumerate(names, start=1)
    }
    return [_errors(test, shares, "degree", by_degree), _errors(test, shares, "group", by_group)]


def _errors(test: HeldOut, shares: Floats, by: str, groups: Mapping[str, Mask]) -> ResultTable:
    rows = []
    for name, members in groups.items():
        if members.any():
            right = test.figures(shares, ["gender_accuracy", "age_accuracy"], members)
            rows.append([name, int(members.sum()), *(None if share is None else 1 - share for share in right)])
    columns = [by, "users", "gender_error", "age_error"]
    return ResultTable(f"error_by_{by}", f"The default model's error by {by}", columns, rows)
