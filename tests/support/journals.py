"""Journals and jobs without a pipeline."""

import json
import tempfile
from pathlib import Path

import polars as pl

from kinflow_streams.events import compact_json
from kinflow_streams.journal.journal import Journal
from kinflow_streams.simulator.simulation import Scenario, Simulation
from kinflow_training.job import Job
from support.local import decode_messages
from support.sources import commit


def append(journal, messages, positions=None, **options):
    commit(journal, decode_messages(messages, journal.header.seed, **options), positions or {})


def journal_of(folder, events):
    journal = Journal(folder / "journal")
    append(journal, events)
    return journal


def job_on(journal, **options):
    folder = journal.folder.parent
    job = Job(journal.folder, folder / "models", Path(tempfile.mkdtemp(dir=folder)), **options)
    job.output.mkdir()
    return job


def simulated(**scenario):
    return [json.loads(line) for line in compact_json(pl.concat(Simulation.of_last_week(Scenario(**scenario))))]
