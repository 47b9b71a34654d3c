"""Tells a wrong setting from an outage: what this home has reached before, with the same settings, is only away."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from kinflow.home import Home
from kinflow.pipeline.plan import Plan
from kinflow_streams import durable
from kinflow_streams.errors import JetstreamUnavailableError, KafkaUnavailableError
from kinflow_streams.journal.journal import Journal
from kinflow_streams.sources.kafka_options import KafkaOptions

log = logging.getLogger(__name__)


class Reached:
    """The last settings with which a server answered."""

    def __init__(self, home: Home, server: str, settings: object) -> None:
        self._home, self._settings = home, settings
        self._path = home.folder / f"reached-{server}"

    @property
    def is_known(self) -> bool:
        if self._settings is None:  # the home goes on with the store that it has
            return True
        with suppress(FileNotFoundError):
            return self._path.read_bytes() == self._digest
        return False

    def note(self) -> None:
        if not self.is_known:
            durable.overwrite(self._path, self._digest)

    @cached_property
    def _digest(self) -> bytes:
        """A slow one, since the settings may hold a password."""
        salt = Journal(self._home.journal).header.id.encode()
        return hashlib.scrypt(repr(self._settings).encode(), salt=salt, n=2**14, r=8, p=1, dklen=16).hex().encode()


def reached_store(plan: Plan) -> Reached:
    return Reached(plan.home, "store", plan.settings.redis_url or plan.settings.feast.link())


def reached_kafka(home: Home, options: KafkaOptions) -> Reached:
    return Reached(home, "kafka", (options.servers, sorted(options.topics), options.api_version, options.security))


@contextmanager
def first_contact(reached: Reached, is_endless: bool) -> Iterator[None]:
    """Around the check of a source that comes before a pipeline is loaded."""
    try:
        yield
    except (KafkaUnavailableError, JetstreamUnavailableError) as error:
        if not (is_endless and reached.is_known):
            raise
        log.warning("%s These settings have worked before, so kinflow waits.", error)
    else:
        reached.note()
