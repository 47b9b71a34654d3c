"""Tells a wrong setting from an outage: what this home has reached before, with the same settings, is only away."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kinflow.home import Home
from kinflow_streams import durable
from kinflow_streams.errors import KafkaUnavailableError
from kinflow_streams.journal.journal import Journal

log = logging.getLogger(__name__)


class Reached:
    """The last settings with which a server answered."""

    def __init__(self, home: Home, server: str, settings: object) -> None:
        self._home, self._settings = home, settings
        self._path: Path = home.folder / f"reached-{server}"

    @property
    def is_known(self) -> bool:
        with suppress(FileNotFoundError):
            return self._path.read_bytes() == self._digest()
        return False

    def note(self) -> None:
        if not self.is_known:
            durable.overwrite(self._path, self._digest())

    def _digest(self) -> bytes:
        """A slow one, since the settings may hold a password."""
        salt = Journal(self._home.journal).header.id.encode()
        return hashlib.scrypt(repr(self._settings).encode(), salt=salt, n=2**14, r=8, p=1, dklen=16).hex().encode()


@contextmanager
def first_contact(reached: Reached, is_endless: bool) -> Iterator[None]:
    """Around the check of Kafka that comes before a pipeline is loaded."""
    try:
        yield
    except KafkaUnavailableError as error:
        if not (is_endless and reached.is_known):
            raise
        log.warning("%s These settings have worked before, so kinflow waits.", error)
    else:
        reached.note()
