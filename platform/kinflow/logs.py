"""kinflow's own messages go to the terminal. They and the libraries' warnings go to a file in the home."""

import logging
import sys
from logging.handlers import WatchedFileHandler
from pathlib import Path


def log_to_file(path: Path) -> None:
    file = WatchedFileHandler(path, encoding="utf-8", delay=True)
    file.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[file], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def log_to_terminal() -> None:
    for package in ("kinflow", "kinflow_features", "kinflow_training"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers = [_CurrentStderr()]


class _CurrentStderr(logging.Handler):
    """A progress bar swaps `sys.stderr` while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)
