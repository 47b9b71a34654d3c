"""Runs training loops in this process, for tests whose subject is the model and not Ray Train's slow start."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import ray.train.torch
import torch

from kinflow_training.demographics import fitting
from kinflow_training.hashtags import pair_embedding


def train_without_ray(monkeypatch):
    saved = []
    checkpoints = SimpleNamespace(restore=lambda: None, is_due=lambda: False, save=saved.append)

    def run_on_workers(job, loop, can_use_gpu=False):
        with ThreadPoolExecutor(1) as worker:  # a loop changes how its thread treats subnormal floats
            worker.submit(loop).result()
        return saved.pop()

    for module in (fitting, pair_embedding):
        monkeypatch.setattr(module, "run_on_workers", run_on_workers)
        monkeypatch.setattr(
            module,
            "Checkpoints",
            lambda: checkpoints,
        )
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: 0)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 1)
    monkeypatch.setattr(torch.distributed, "all_reduce", lambda tensor: None)
    monkeypatch.setattr(ray.train.torch, "get_device", lambda: torch.device("cpu"))
    monkeypatch.setattr(ray.train.torch, "prepare_model", lambda network: network)
