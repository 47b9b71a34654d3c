"""The Tumblr paper's Tables I to V on the home's own data, and a closer look at the default model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinflow_features.labels import AGE, AGE_BUCKETS, GENDER, GENDERS, hiding
from kinflow_features.scores.propagation import Propagation
from kinflow_streams.arrays import Floats, Ints, Mask
from kinflow_streams.journal.recovery import reading
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.default.recipe import fit_default
from kinflow_training.demographics.metrics import measure
from kinflow_training.demographics.model import teaches_minors
from kinflow_training.demographics.paper.classifiers import ESTIMATORS
from kinflow_training.demographics.paper.label_propagation import Gamma, propagate_by_step
from kinflow_training.demographics.paper.recipes import CUMF, EMB, LP, Paper
from kinflow_training.job import Job, TooLittleDataError
from kinflow_training.result_table import ResultTable

_TEST_SHARE = 0.3
_ALPHAS, _STEPS, _STRATEGY_STEPS = (0.2, 0.5, 0.8), (*range(1, 11), 15, 20), (1, 2, 3, 4, 5, 10)
_DEGREE_BANDS = {
    "0": (0, 0),
    "1": (1, 1),
    "2-5": (2, 5),
    "6-20": (6, 20),
    "21-100": (21, 100),
    "over 100": (101, np.inf),
}
_LOGISTIC = "logistic regression"
_SUMMARY = (
    "gender_auc",
    "gender_accuracy",
    "age_accuracy",
    "age_log_loss",
    "minors_passing_as_adults",
    "adults_passing_as_adults",
)


@dataclass(frozen=True)
class Evaluation:
    tables: list[ResultTable]
    labels: Ints  # of the test users
    shares: dict[str, Floats]  # theirs, by model


def evaluate(job: Job) -> Evaluation:
    """Needs a running Ray. 30% of the labelled users are hidden from every step, and every figure is on them."""
    try:
        with reading(job.journal) as journal:
            return _Experiment(Data(job, journal)).run()
    except TooLittleDataError as error:
        raise TooLittleDataError(f"Evaluation trains on 70% of the labels. {error}") from None


class _Experiment:
    def __init__(self, data: Data) -> None:
        labelled = np.random.default_rng([data.job.seed, 1]).permutation(np.flatnonzero(data.labels.any(axis=1)))
        self._data, self._test = data, labelled[: round(_TEST_SHARE * len(labelled))]
        self._labels, self._truth = hiding(data.labels, self._test), data.labels[self._test]
        self._paper = Paper(data, self._labels)
        self._shares: dict[tuple[str, ...], Floats | None] = {}

    def run(self) -> Evaluation:
        default = fit_default(self._data, self._labels).shares(self._test)
        recipes = {
            "CNN+MLP": ("CNN", CUMF, EMB, LP),
            "MLP": ("MLP", CUMF, EMB, LP),
            "CNN": ("CNN",),
            _LOGISTIC: (_LOGISTIC, CUMF),
        }
        shares = {"default": default} | {
            name: found for name, how in recipes.items() if (found := self._fit(*how)) is not None
        }
        tables = [self._summary(shares), *self._by_model(shares), *self._sweeps(), *self._breakdowns(default)]
        return Evaluation(tables, self._truth, shares)

    def _summary(self, shares: dict[str, Floats]) -> ResultTable:
        rows = [[name, *self._figures(each, _SUMMARY)] for name, each in shares.items()]
        return ResultTable("summary", f"All models, on {len(self._test):,} held-out users", ["model", *_SUMMARY], rows)

    def _by_model(self, shares: dict[str, Floats]) -> list[ResultTable]:
        age = ["age_accuracy", "age_log_loss"]
        first = [
            [name, *self._figures(shares.get(name), age)] for name in ("default", "CNN+MLP", "MLP", "CNN", _LOGISTIC)
        ]
        sets = {CUMF: [CUMF], EMB: [EMB], LP: [LP], "CumF+LP": [CUMF, LP], "All": [CUMF, EMB, LP]}
        second = [
            [_LOGISTIC, *(self._figures(self._fit(_LOGISTIC, *each), ["gender_auc"])[0] for each in sets.values())]
        ]
        graph_sets = {EMB: [EMB], LP: [LP], "Emb+LP": [EMB, LP]}
        measures = {"AUC": "gender_auc", "accuracy": "gender_accuracy"}
        third = [
            [
                name,
                *(
                    self._figures(self._fit(name, *each), [m])[0]
                    for m in measures.values()
                    for each in graph_sets.values()
                ),
            ]
            for name in ("MLP", *ESTIMATORS)
        ]
        return [
            ResultTable("table_1", "Table I: age", ["model", *age], first),
            ResultTable("table_2", "Table II: gender AUC by feature set", ["model", *sets], second),
            ResultTable(
                "table_3",
                "Table III: gender by classifier",
                ["model", *(f"{m} {s}" for m in measures for s in graph_sets)],
                third,
            ),
        ]

    def _sweeps(self) -> list[ResultTable]:
        def aucs(strategy: Propagation | Gamma, steps: Sequence[int]) -> list[float | None]:
            by_step = propagate_by_step(self._data.graph, strategy, self._labels, self._test)
            return [self._figures(by_step[step - 1], ["gender_auc"])[0] for step in steps]

        fourth = [[str(alpha), *aucs(Propagation.constant(alpha, max(_STEPS)), _STEPS)] for alpha in _ALPHAS]
        strategies: dict[str, Propagation | Gamma] = {
            "beta 0.8": Propagation.beta(0.8, max(_STRATEGY_STEPS)),
            "gamma 0.9": Gamma(0.9, max(_STRATEGY_STEPS)),
        }
        fifth = [[name, *aucs(strategy, _STRATEGY_STEPS)] for name, strategy in strategies.items()]
        return [
            ResultTable(
                "table_4", "Table IV: gender AUC of LabelProp by alpha and K", ["alpha", *map(str, _STEPS)], fourth
            ),
            ResultTable(
                "table_5", "Table V: gender AUC of the strategies by K", ["strategy", *map(str, _STRATEGY_STEPS)], fifth
            ),
        ]

    def _breakdowns(self, shares: Floats) -> list[ResultTable]:
        degree = self._data.graph.degrees[self._test, 2]
        by_degree = {band: (degree >= low) & (degree <= high) for band, (low, high) in _DEGREE_BANDS.items()}
        by_group = {
            name: self._truth[:, label] == n
            for label, names in ((GENDER, GENDERS), (AGE, AGE_BUCKETS))
            for n, name in enumerate(names, start=1)
        }

        def errors(members: Mask) -> list[float | None]:
            right = self._figures(shares, ["gender_accuracy", "age_accuracy"], members)
            return [int(members.sum()), *(None if share is None else 1 - share for share in right)]

        columns = ["users", "gender_error", "age_error"]
        return [
            ResultTable(
                f"error_by_{name}",
                f"The default model's error by {name}",
                [name, *columns],
                [[key, *errors(members)] for key, members in groups.items() if members.any()],
            )
            for name, groups in (("degree", by_degree), ("group", by_group))
        ]

    def _fit(self, *how: str) -> Floats | None:
        """The test users' shares from a classifier on some feature sets; None where the data lacks those."""
        if how not in self._shares:
            name, *features = how
            try:
                if name in ESTIMATORS:
                    fitted = self._paper.estimator(name, *features)
                else:
                    fitted = self._paper.network(*features, reads_words=name == "CNN")
                self._shares[how] = fitted.shares(self._test)
            except TooLittleDataError:
                self._shares[how] = None
        return self._shares[how]

    def _figures(
        self, shares: Floats | None, names: Sequence[str], users: Mask | slice = slice(None)
    ) -> list[float | None]:
        adult_rule = self._data.job.max_p_minor, teaches_minors(self._labels)
        metrics = {} if shares is None else measure(shares[users], self._truth[users], *adult_rule)
        return [metrics.get(name) for name in names]
