"""The paper's MLP, its text CNN, and the two joined at their last hidden layers."""

import torch
from torch import Tensor, nn

from kinflow_features.labels import CLASSES

WORD_BUCKETS = 2**15  # words are hashed; 0 is padding
_HIDDEN = (128, 64, 32)
_WORD_WIDTH, _FILTER_WIDTHS, _FILTERS = 32, (3, 4, 5), 32
_DROPOUT = 0.3


class Mlp(nn.Sequential):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        for before, after in zip((inputs, *_HIDDEN), _HIDDEN, strict=False):
            self.extend([nn.Linear(before, after), nn.ReLU(), nn.Dropout(_DROPOUT)])


class TextCnn(nn.Module):
    """Kim's "Convolutional neural networks for sentence classification": several filter widths, max over time."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(WORD_BUCKETS, _WORD_WIDTH, padding_idx=0)
        self.embedding.weight.data *= 0.1
        self.filters = nn.ModuleList(nn.Conv1d(_WORD_WIDTH, _FILTERS, width) for width in _FILTER_WIDTHS)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, words: Tensor) -> Tensor:
        length = max(int(words.count_nonzero(dim=1).max()), 1)
        vectors, is_word = self.embedding(words[:, :length].long()).mT, words[:, None, :length] > 0
        vectors = nn.functional.pad(vectors, (0, max(_FILTER_WIDTHS) - 1))
        strongest = [(each(vectors)[:, :, :length].relu() * is_word).amax(dim=2) for each in self.filters]
        hidden: Tensor = self.dropout(torch.cat(strongest, dim=1))
        return hidden


class PaperNetwork(nn.Module):
    """The MLP, the CNN or the CNN+MLP of "Large-scale Gender/Age Prediction of Tumblr Users".

    >>> network = PaperNetwork(dense_inputs=4, reads_words=True)
    >>> network(dense=torch.zeros(2, 4), words=torch.tensor([[7, 9], [3, 0]])).shape  # member, user, class
    torch.Size([1, 2, 9])
    """

    def __init__(self, dense_inputs: int, reads_words: bool) -> None:
        super().__init__()
        self.parts = nn.ModuleDict()
        if dense_inputs:
            self.parts["dense"] = Mlp(dense_inputs)
        if reads_words:
            self.parts["words"] = TextCnn()
        self.out = nn.Linear(
            _HIDDEN[-1] * bool(dense_inputs) + _FILTERS * len(_FILTER_WIDTHS) * reads_words, sum(CLASSES)
        )

    def forward(self, **inputs: Tensor) -> Tensor:
        logits: Tensor = self.out(torch.cat([part(inputs[name]) for name, part in self.parts.items()], dim=1))
        return logits[None]
