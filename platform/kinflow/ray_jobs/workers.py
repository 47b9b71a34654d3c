"""Shards stay where they start, and a new cluster's head is up before its workers."""

import logging
import time

from kinflow_features.sharding.actors import working_nodes

log = logging.getLogger(__name__)

_MOST_SECONDS = 300  # well short of a hang


def await_workers(wanted: int) -> None:
    """After a while, fewer are better than no pipeline."""
    deadline = time.monotonic() + _MOST_SECONDS
    if _count() < wanted:
        log.info("Waiting for %d Ray workers.", wanted)
    while (count := _count()) < wanted:
        if time.monotonic() > deadline:
            log.warning("Going on with %d of %d Ray workers. Restart once the others are up.", count, wanted)
            return
        time.sleep(1)


def _count() -> int:
    return sum(bool(node["Resources"].get("CPU")) for node in working_nodes())
