"""Submits a job through Ray's Jobs API and follows it to its end. It starts no Ray of its own."""

import asyncio
import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import aiohttp
from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobStatus, JobSubmissionClient

from kinflow.ray_jobs.replacing import stop_earlier
from kinflow.signals import stopping_with
from kinflow_streams.background import in_background
from kinflow_streams.errors import KinflowError

STOPPED = 130
_SECONDS_TO_STOP = "60"  # Ray's own 3 are too few to publish what is left
_SECONDS_WITHOUT_CONTACT = 120


class RayJob:
    def __init__(self, address: str, name: str) -> None:
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.query:
            raise KinflowError("--address takes the URL of Ray's dashboard, with no login in it: http://HEAD:8265.")
        self.id, self._address, self._shown = f"kinflow-{name}-{uuid.uuid4().hex[:8]}", address, 0
        for overriding in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):  # Ray would prefer them to the address given
            os.environ.pop(overriding, None)
        logging.getLogger(JobSubmissionClient.__module__).setLevel(logging.WARNING)
        with self._explaining_failures():
            self._client = JobSubmissionClient(address)

    def stop_earlier(self, entrypoint: str) -> list[str]:
        with self._explaining_failures():
            return stop_earlier(self._client, entrypoint)

    def run(self, entrypoint: str, environment: Mapping[str, str], show: Callable[[str], None]) -> JobDetails:
        """Ctrl-C or SIGTERM stops the job, and its last words are still shown. A second one ends this process."""
        runtime_env = {"env_vars": {**environment, "RAY_JOB_STOP_WAIT_TIME_S": _SECONDS_TO_STOP}}
        must_stop = threading.Event()
        with stopping_with(must_stop.set):
            with self._explaining_failures():
                self._client.submit_job(entrypoint=entrypoint, submission_id=self.id, runtime_env=runtime_env)
            in_background(lambda: self._stop_when(must_stop))
            return self._follow(show)

    def _follow(self, show: Callable[[str], None]) -> JobDetails:
        """A connection that breaks, as through a proxy, is made again."""
        failures = 0
        while failures < _SECONDS_WITHOUT_CONTACT:
            with suppress(OSError, RuntimeError, aiohttp.ClientError):
                asyncio.run(self._tail(show))
            try:
                if (job := self._client.get_job_info(self.id)).status.is_terminal():
                    return job
                failures = 0
            except (OSError, RuntimeError):
                failures += 1
            time.sleep(1)
        raise KinflowError(f"Lost contact with {self._address}. Job {self.id} may still be running; see `ray job`.")

    async def _tail(self, show: Callable[[str], None]) -> None:
        read = 0
        async for text in self._client.tail_job_logs(self.id):  # always from the start
            read += len(text)
            if read > self._shown:
                new, self._shown = text[self._shown - read :], read
                show(new)

    def _stop_when(self, must_stop: threading.Event) -> None:
        must_stop.wait()
        while True:  # a job that is still being set up may miss the request
            with suppress(OSError, RuntimeError):
                self._client.stop_job(self.id)
            time.sleep(2)

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            raise KinflowError(f"{self._address} was not given its token. Put it in RAY_AUTH_TOKEN.") from None
        except (OSError, RuntimeError, KeyError) as error:
            raise KinflowError(f"{self._address} takes no Ray job ({error}). Check --address.") from error


def exit_status(job: JobDetails) -> int:
    """As a shell would give it."""
    if job.status == JobStatus.STOPPED:
        return STOPPED
    if job.driver_exit_code is None:
        raise KinflowError(f"Ray could not run job {job.submission_id} to its end: {job.message}")
    return job.driver_exit_code if job.driver_exit_code >= 0 else 128 - job.driver_exit_code
