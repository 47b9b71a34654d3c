import os
from pathlib import Path

import numpy as np

from kinflow_training.job import Job
from kinflow_training.ray_train import Checkpoints, run_on_workers, summed


def test_workers_resume_from_the_checkpoint_after_one_dies(tmp_path, shared_ray):
    def loop():
        checkpoints = Checkpoints()
        if state := checkpoints.restore():
            checkpoints.save({"workers": state["workers"], "resumed": np.array([1])})
            return
        checkpoints.save({"workers": summed(np.array([1]))})
        checkpoints.save({"workers": summed(np.array([1]))})  # returns only once the first is recorded
        os._exit(1)

    state = run_on_workers(Job(Path(), Path(), tmp_path, workers=2), loop)
    assert (state["workers"], state["resumed"]) == (2, 1)
