"""Homes whose online store is filled directly, with awkward ids and values, and without Ray."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest

from kinflow_features.serving import views
from kinflow_features.serving.repository import Repository
from kinflow_features.serving.views import VIEWS, Update
from support.homes import ScratchHome
from support.servers import RedisServer

IDS = ["7", "007", str(2**31), str(2**63 - 1), "é東\r\n*", "nulls"]
WRITTEN_AT = 1_714_564_800_250_000
SAMPLES = {
    views.COUNT: [0, 127, 128, 2**63 - 1, 5, None],
    views.SCORE: [0.0, 0.68, 1.0, 1e-300, None, None],
    views.TEXT: ["", "a", "東京" * 100, "\r\n", None, None],
    views.FLAG: [True, False, True, None, False, None],
    views.TIME: [datetime(2024, 1, n, tzinfo=UTC) for n in (1, 2, 3, 4, 5)] + [None],
    views.VECTOR: [[0.5], [], [0.25] * 300, [-1.0, 0.0], [0.1, 1e-30], None],
    views.COUNTS: [[1], [], [300] * 100, [0, 2**40], None, None],
    views.TEXTS: [["a"], [], ["東京"] * 100, ["", "b"], None, None],
}


def sample_rows(view):
    return pa.table({view.entity: IDS, **{f.name: SAMPLES[f.type] for f in view.features}}, view.schema)


class FilledHome(ScratchHome):
    def __init__(self, folder, server=None):
        super().__init__(folder)
        self.server, self.repository = server, Repository(folder / "feast", "kinflow", server and server.url)
        self.store = self.repository.open_store()
        self.repository.prepare()

    def write(self, view, at=WRITTEN_AT, **columns):
        """Features that are not given are null."""
        nulls = [None] * len(columns[view.entity])
        rows = pa.RecordBatch.from_pydict({name: columns.get(name, nulls) for name in view.schema.names}, view.schema)
        self.store.write([Update(view.name, rows, pa.array([], views.TEXT))], at, b"")


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def filled_home(request, tmp_path_factory):
    """Shared by a module's tests. Every view holds `sample_rows`."""
    folder = tmp_path_factory.mktemp(request.param)
    home = FilledHome(folder / "home", RedisServer(folder) if request.param == "redis" else None)
    for n, view in enumerate(VIEWS.values()):
        home.write(view, WRITTEN_AT + [0, 750_000, 123][n % 3], **sample_rows(view).to_pydict())
    yield home
    home.store.close()
    if home.server:
        home.server.stop()
