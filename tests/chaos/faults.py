"""Each fault leaves `run` started. One that cannot be staged just now returns False."""

import os
import signal
import time
from contextlib import suppress

import psutil

from kinflow_streams.journal.journal import numbered
from support.servers import wait_until


def _kill_one(stage, name):
    if not (victims := stage.named(name)):
        return False
    with suppress(psutil.NoSuchProcess):
        stage.rng.choice(victims).kill()
    return True


def _a_while(stage):
    time.sleep(stage.rng.uniform(0.3, 3))


def _damage(stage, path):
    content = path.read_bytes()
    at = stage.rng.randrange(len(content))
    path.write_bytes(content[:at] + stage.rng.choice([b"", bytes([content[at] ^ 4]) + content[at + 1 :]]))


def actor_killed(stage):
    """A shard, a reader or a writer."""
    return _kill_one(stage, "ray::_Host")


def snapshot_or_purge_killed(stage):
    with suppress(AssertionError):
        wait_until(lambda: stage.named("ray::_run"), 15)
    return _kill_one(stage, "ray::_run")


def training_worker_killed(stage):
    """In a job beside `run`, which must still promote its model."""
    stage.await_progress()
    training = stage.spawn("train", "demographics", "--force")
    workers = wait_until(lambda: stage.named("ray::RayTrainWorker", training) or time.sleep(0.3), 600)
    workers[0].kill()
    assert training.wait(900) == 0


def driver_killed(stage):
    stage.kill()
    stage.start()


def driver_and_ray_killed(stage):
    os.killpg(stage.process.pid, signal.SIGKILL)
    driver_killed(stage)


def driver_killed_while_starting(stage):
    driver_killed(stage)
    time.sleep(stage.rng.uniform(0.5, 6))
    driver_killed(stage)


def driver_terminated(stage):
    stage.await_progress()
    stage.terminate()
    stage.start()


def last_file_torn(stage):
    stage.await_progress()
    stage.kill()
    journal = stage.journal()
    for commit in journal.tail[-1:]:
        files = [journal.segments / part.file for part in commit.segments + commit.dead_letters]
        _damage(stage, stage.rng.choice([journal.commit_path(commit.number), *files]))
    stage.start()
    return bool(journal.tail)


def snapshot_damaged(stage):
    stage.await_progress()
    stage.kill()
    journal = stage.journal()
    if has_two := len(numbered(journal.snapshots)) > 1:
        _damage(stage, stage.rng.choice(sorted(journal.snapshot_folder(journal.snapshot.progress.commit).iterdir())))
    stage.start()
    return has_two


def disk_full(stage):
    if not stage.can_fill_disk:
        return False
    stage.await_progress()
    ballast, until = stage.home.folder.with_name("ballast"), time.monotonic() + stage.rng.uniform(1, 4)
    with ballast.open("wb", buffering=0) as file:
        while time.monotonic() < until:
            try:
                file.write(bytes(2**22))
            except OSError:
                time.sleep(0.05)
    ballast.unlink()
    return True


def redis_killed(stage):
    """It comes back empty, or as it was last saved."""
    stage.await_progress()
    if stage.rng.random() < 0.5:
        stage.redis.client.save()
        _a_while(stage)
    stage.redis.stop()
    _a_while(stage)
    stage.redis.start()


def redis_emptied(stage):
    stage.redis.client.flushall()


def redis_frozen(stage):
    server = psutil.Process(stage.redis.client.info()["process_id"])
    server.suspend()
    _a_while(stage)
    server.resume()


def broker_stopped(stage):
    stage.await_progress()
    brokers = stage.rng.sample(stage.kafka.BROKERS, stage.rng.randint(1, 3))
    stage.kafka.stop(*brokers)
    _a_while(stage)
    stage.kafka.start(*brokers)


WEIGHTS = {
    actor_killed: 6,
    snapshot_or_purge_killed: 1,
    training_worker_killed: 0.1,
    driver_killed: 2,
    driver_and_ray_killed: 1,
    driver_killed_while_starting: 1,
    driver_terminated: 1,
    last_file_torn: 1.5,
    snapshot_damaged: 1.5,
    disk_full: 2,
    redis_killed: 3,
    redis_emptied: 2,
    redis_frozen: 1,
    broker_stopped: 3,
}
