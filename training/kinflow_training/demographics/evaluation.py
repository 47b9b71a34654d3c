"""The Tumblr paper's Tables I to V on the home's own data, and a closer look at the default model."""

from dataclasses import dataclass

from kinflow_streams.arrays import Floats, Ints
from kinflow_streams.journal.recovery import reading
from kinflow_training.demographics.data import Data
from kinflow_training.demographics.default.breakdowns import error_tables
from kinflow_training.demographics.default.recipe import fit_default
from kinflow_training.demographics.held_out import HeldOut
from kinflow_training.demographics.paper.classifiers import ESTIMATORS, LOGISTIC
from kinflow_training.demographics.paper.feature_sets import ALL_SETS, CUMF
from kinflow_training.demographics.paper.recipes import Paper
from kinflow_training.demographics.paper.tables import paper_tables
from kinflow_training.job import Job, TooLittleDataError
from kinflow_training.result_table import ResultTable

# Each one's classifier, then its feature sets.
_RECIPES = {"CNN+MLP": ("CNN", *ALL_SETS), "MLP": ("MLP", *ALL_SETS), "CNN": ("CNN",), LOGISTIC: (LOGISTIC, CUMF)}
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
        self._data, self._test = data, HeldOut(data)
        self._paper = Paper(data, self._test.training_labels)
        self._shares: dict[tuple[str, ...], Floats | None] = {}

    def run(self) -> Evaluation:
        test = self._test
        default = fit_default(self._data, test.training_labels).shares(test.users)
        by_model = {"default": default} | {name: self._fit(*how) for name, how in _RECIPES.items()}
        shares = {name: found for name, found in by_model.items() if found is not None}
        rows = [[name, *test.figures(each, _SUMMARY)] for name, each in shares.items()]
        title = f"All models, on {len(test.users):,} held-out users"
        summary = ResultTable("summary", title, ["model", *_SUMMARY], rows)
        tables = [summary, *paper_tables(test, by_model, self._fit), *error_tables(test, default)]
        return Evaluation(tables, test.truth, shares)

    def _fit(self, *how: str) -> Floats | None:
        """The test users' shares from a classifier on some feature sets; None where the data lacks those."""
        if how not in self._shares:
            name, *features = how
            try:
                if name in ESTIMATORS:
                    fitted = self._paper.estimator(name, *features)
                else:
                    fitted = self._paper.network(*features, reads_words=name == "CNN")
                self._shares[how] = fitted.shares(self._test.users)
            except TooLittleDataError:
                self._shares[how] = None
        return self._shares[how]
