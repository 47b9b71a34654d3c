"""The job behind `kinflow paradox` and the `user_paradox` view."""

from pathlib import Path

import msgspec

from kinflow_features.paradox.comparison import Finding, compare
from kinflow_features.paradox.summary import Summary, summarise
from kinflow_features.snapshot import Snapshot
from kinflow_streams.journal.journal import Journal
from kinflow_training.job import Findings, Job, TooLittleDataError

TABLE_FILE = "users.safetensors"
_REPORT_FILE = "report.json"


class Report(msgspec.Struct, frozen=True):
    network: Summary
    paradox: list[Finding]


def run(job: Job, journal: Journal) -> Findings:
    snapshot = Snapshot.load(journal)
    if not snapshot.graph.follows.nnz:
        raise TooLittleDataError("The friendship paradox needs follows, and there are none. Ingest some.")
    findings, table = compare(snapshot)
    table.save(job.output / TABLE_FILE)
    (job.output / _REPORT_FILE).write_bytes(msgspec.json.encode(Report(summarise(snapshot.graph), findings)))
    return Findings({"users": len(table.keys)})


def read_report(folder: Path) -> Report:
    return msgspec.json.decode((folder / _REPORT_FILE).read_bytes(), type=Report)
