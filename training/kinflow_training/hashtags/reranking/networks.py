"""Fits the reranker's two networks with PyTorch."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from kinflow_streams.arrays import Floats
from kinflow_training.hashtags.reranking.reranker import Weights
from kinflow_training.hashtags.tag_sets import TagSets
from kinflow_training.hashtags.vectors import best

_RANKER_EPOCHS, _RANKER_BATCH = 2, 64
_SET_TAGS, _SET_LEAST_POSTS, _SET_LEAST_USES = 2000, 50, 50_000  # with less data the set network does harm
_SET_WIDTH, _SET_BATCH, _SET_STEPS = 128, 256, 2500


def fit_ranker(cases: Sequence[tuple[Floats, int]], rng: np.random.Generator) -> Weights:
    """From each query's candidate features and the place of its hidden tag, by a softmax over the candidates."""
    sample = np.vstack([features for features, _ in cases[:: len(cases) // 2000 + 1]], dtype=np.float32)
    mean, spread = torch.tensor(sample.mean(axis=0)), torch.tensor(sample.std(axis=0) + 0.1)
    first = nn.Linear(len(mean), 64)
    network = nn.Sequential(first, nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1))
    per_epoch = len(cases) // _RANKER_BATCH + 1
    epochs = max(_RANKER_EPOCHS, min(100 // per_epoch, 10))
    batches = [batch for _ in range(epochs) for batch in np.array_split(rng.permutation(len(cases)), per_epoch)]

    def losses() -> Iterable[Tensor]:
        for batch in batches:
            features, hidden = zip(*(cases[n] for n in batch), strict=True)
            scores = network((torch.from_numpy(np.vstack(features)).float() - mean) / spread)[:, 0]
            by_query = nn.utils.rnn.pad_sequence(scores.split([len(each) for each in features]), True, -1e9)
            yield nn.functional.cross_entropy(by_query, torch.tensor(hidden))

    _descend(network, losses(), len(batches), weight_decay=0.02)
    with torch.no_grad():  # the first layer takes over the standardising
        first.weight.div_(spread)
        first.bias.sub_(first.weight @ mean)
    return _layers(network)


def fit_set_network(sets: TagSets, rng: np.random.Generator) -> Weights:
    """Names a post's hidden tag from the sum of its others, among the most used tags only."""
    tags = best(sets.posts, min(_SET_TAGS, int((sets.posts >= _SET_LEAST_POSTS).sum())))
    matrix = sets.matrix[:, tags]
    matrix = matrix[np.diff(matrix.indptr) > 1]
    if matrix.nnz < _SET_LEAST_USES:
        return {}
    inputs, outputs = nn.EmbeddingBag(len(tags), _SET_WIDTH, mode="sum"), nn.Linear(_SET_WIDTH, len(tags))
    hidden = nn.Sequential(
        nn.Linear(_SET_WIDTH, 2 * _SET_WIDTH), nn.ReLU(), nn.Dropout(0.2), nn.Linear(2 * _SET_WIDTH, _SET_WIDTH)
    )
    nn.init.normal_(inputs.weight, std=0.1)
    recency = np.exp(np.linspace(0, 3 * sets.is_dated, matrix.shape[0]))

    def losses() -> Iterable[Tensor]:
        for posts in rng.choice(len(recency), (_SET_STEPS, _SET_BATCH), p=recency / recency.sum()):
            rows = matrix[posts]
            sizes = np.diff(rows.indptr) - 1
            held = rows.indptr[:-1] + rng.integers(sizes + 1)
            given = torch.tensor(np.delete(rows.indices, held)).long()
            whole = inputs(given, torch.tensor(np.cumsum(sizes) - sizes).long()) / torch.tensor(sizes).sqrt()[:, None]
            logits = outputs(nn.functional.dropout(whole + hidden(whole), 0.2))
            logits[np.repeat(np.arange(_SET_BATCH), sizes), given] = -1e4
            yield nn.functional.cross_entropy(logits, torch.tensor(rows.indices[held]).long())

    _descend(nn.ModuleList([inputs, hidden, outputs]), losses(), _SET_STEPS, weight_decay=0.05, warm_up=0.1)
    places = np.full(len(sets.tags) + 1, -1)  # the last is for a tag newer than the model
    places[tags] = np.arange(len(tags))
    ends = {"inputs": inputs.weight, "outputs": outputs.weight, "bias": outputs.bias}
    return {"places": places, **_layers(hidden), **{name: each.detach().numpy() for name, each in ends.items()}}


def _descend(
    network: nn.Module, losses: Iterable[Tensor], steps: int, weight_decay: float, warm_up: float = 0.3
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps, pct_start=warm_up)
    torch.set_flush_denormal(True)  # subnormal floats are slow; the setting is the whole thread's, so it is undone
    try:
        for loss in losses:
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
    finally:
        torch.set_flush_denormal(False)


def _layers(network: nn.Sequential) -> Weights:
    layers = [layer for layer in network if isinstance(layer, nn.Linear)]
    return {
        f"{name}{n}": each.detach().numpy() for n, layer in enumerate(layers) for name, each in layer.named_parameters()
    }
