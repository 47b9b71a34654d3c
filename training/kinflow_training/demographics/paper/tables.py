"""Tables I to V of "Large-scale Gender/Age Prediction of Tumblr Users"."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

from kinflow_features.scores.propagation import Propagation
from kinflow_streams.arrays import Floats
from kinflow_training.demographics.held_out import HeldOut
from kinflow_training.demographics.paper.classifiers import ESTIMATORS, LOGISTIC
from kinflow_training.demographics.paper.feature_sets import ALL_SETS, CUMF, EMB, LP
from kinflow_training.demographics.paper.label_propagation import Gamma, Strategy, propagate_by_step
from kinflow_training.result_table import ResultTable

_ALPHAS, _STEPS, _STRATEGY_STEPS = (0.2, 0.5, 0.8), (*range(1, 11), 15, 20), (1, 2, 3, 4, 5, 10)

# The held-out users' shares, from a classifier's name and those of its feature sets.
Fit = Callable[..., Floats | None]


def paper_tables(test: HeldOut, by_model: Mapping[str, Floats | None], fit: Fit) -> list[ResultTable]:
    return [_age(test, by_model), _feature_sets(test, fit), _classifiers(test, fit), _alphas(test), _strategies(test)]


def _age(test: HeldOut, by_model: Mapping[str, Floats | None]) -> ResultTable:
    columns = ["age_accuracy", "age_log_loss"]
    rows = [[name, *test.figures(shares, columns)] for name, shares in by_model.items()]
    return ResultTable("table_1", "Table I: age", ["model", *columns], rows)


def _feature_sets(test: HeldOut, fit: Fit) -> ResultTable:
    sets = {CUMF: [CUMF], EMB: [EMB], LP: [LP], "CumF+LP": [CUMF, LP], "All": ALL_SETS}
    row = [LOGISTIC, *(test.figure(fit(LOGISTIC, *each)) for each in sets.values())]
    return ResultTable("table_2", "Table II: gender AUC by feature set", ["model", *sets], [row])


def _classifiers(test: HeldOut, fit: Fit) -> ResultTable:
    sets = {EMB: [EMB], LP: [LP], "Emb+LP": [EMB, LP]}
    measures = {"AUC": "gender_auc", "accuracy": "gender_accuracy"}
    rows = [
        [name, *(test.figure(fit(name, *each), measure) for measure, each in product(measures.values(), sets.values()))]
        for name in ("MLP", *ESTIMATORS)
    ]
    columns = ["model", *map(" ".join, product(measures, sets))]
    return ResultTable("table_3", "Table III: gender by classifier", columns, rows)


def _alphas(test: HeldOut) -> ResultTable:
    rows = [[str(alpha), *_aucs(test, Propagation.constant(alpha, max(_STEPS)), _STEPS)] for alpha in _ALPHAS]
    columns = ["alpha", *map(str, _STEPS)]
    return ResultTable("table_4", "Table IV: gender AUC of LabelProp by alpha and K", columns, rows)


def _strategies(test: HeldOut) -> ResultTable:
    steps = max(_STRATEGY_STEPS)
    strategies: dict[str, Strategy] = {"beta 0.8": Propagation.beta(0.8, steps), "gamma 0.9": Gamma(0.9, steps)}
    rows = [[name, *_aucs(test, strategy, _STRATEGY_STEPS)] for name, strategy in strategies.items()]
    columns = ["strategy", *map(str, _STRATEGY_STEPS)]
    return ResultTable("table_5", "Table V: gender AUC of the strategies by K", columns, rows)


def _aucs(test: HeldOut, strategy: Strategy, steps: Sequence[int]) -> list[float | None]:
    by_step = propagate_by_step(test.graph, strategy, test.training_labels, test.users)
    return [test.figure(by_step[step - 1]) for step in steps]
