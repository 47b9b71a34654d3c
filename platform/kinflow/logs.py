"""kinflow's own messages go to the terminal. They and the libraries' warnings go to a file in the home."""

import json
import logging
import sys
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from pathlib import Path

_PACKAGES = ("kinflow", "kinflow_features", "kinflow_streams", "kinflow_training")


class _CurrentStderr(logging.Handler):
    """A progress bar swaps `sys.stderr` while it is shown."""

    is_json = False

    def format(self, record: logging.LogRecord) -> str:
        if not self.is_json:
            return record.getMessage()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = logging.Formatter().formatException(record.exc_info)
        return json.dumps(line)

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


_terminal = _CurrentStderr()


def log_to_file(path: Path) -> None:
    file = WatchedFileHandler(path, encoding="utf-8", delay=True)
    file.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[file], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def log_to_terminal(log_format: str = "text") -> None:
    """JSON is read by a collector, which gets the libraries' warnings and the tracebacks too."""
    _terminal.is_json = log_format == "json"
    for package in _PACKAGES:
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers = [] if _terminal.is_json else [_terminal]
    (logging.root.addHandler if _terminal.is_json else logging.root.removeHandler)(_terminal)


def failure_line(error: Exception) -> str:
    """The last words of a command that fails."""
    message = str(error) if _terminal.is_json else f"Error: {error}"
    return _terminal.format(logging.makeLogRecord({"name": "kinflow", "levelname": "ERROR", "msg": message}))
