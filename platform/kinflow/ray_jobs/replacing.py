"""A job outlives a submitter that is killed, as with its machine. The next submitter can take its place."""

import shlex
import time
from collections.abc import Sequence

from ray.job_submission import JobSubmissionClient


def stop_earlier(client: JobSubmissionClient, command: str) -> list[str]:
    """Stops the cluster's jobs with this subcommand and home, and returns their ids once they have ended."""
    wanted = _subject(shlex.split(command))
    earlier = [
        job.submission_id
        for job in client.list_jobs()
        if job.submission_id and job.entrypoint.startswith("exec kinflow ") and not job.status.is_terminal()
        if _subject(shlex.split(job.entrypoint)) == wanted
    ]
    for id in earlier:
        while not client.get_job_status(id).is_terminal():
            client.stop_job(id)  # one that is still being set up may miss the request
            time.sleep(1)
    return earlier


def _subject(words: Sequence[str]) -> list[str]:
    return [*words[:3], *(word for word in words if word.startswith("--home="))]
