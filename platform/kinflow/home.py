"""The folder that holds everything kinflow stores."""

from pathlib import Path

from kinflow_streams.errors import KinflowError

DEFAULT_HOME = Path(".kinflow")


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.expanduser().resolve()
        self.journal = folder / "journal"
        self.inbox = folder / "inbox"
        self.feast = folder / "feast"
        self.models = folder / "models"
        self.jobs = folder / "jobs"
        self.deny_list = folder / "deny.txt"
        self.settings = folder / "kinflow.toml"
        self.schedule = folder / "schedule.json"
        self.simulated_mark = folder / "SIMULATED"
        self.log = folder / "kinflow.log"
        self.writer_lock = folder / "writer.lock"  # its holder alone writes commits, the online store and promotions
        self.run_lock = folder / "run.lock"  # held by `kinflow run`, also while it waits to become the writer
        self.jobs_lock = self.jobs / "running.lock"  # shared by all jobs; a purge takes it alone
        self.purge_lock = self.jobs / "purge.lock"  # while it is held, jobs stop and wait

    def create(self) -> None:
        for folder in (self.inbox, self.jobs):
            folder.mkdir(parents=True, exist_ok=True)

    def require(self) -> None:
        if not self.journal.exists():
            raise KinflowError(
                f"{self.folder} holds no events yet. Run `kinflow ingest` or `kinflow run`, or check --home."
            )
