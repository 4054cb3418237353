"""The neural networks that the tensor-network paper compares with.

The paper gives their layers only in a figure, so these are small networks of the same kinds, with fixed settings.
"""

from functools import partial

import torch
from torch import nn

_UPDATES = 300
_BATCH = 32
_STRIDE = 16  # bins that the LSTM reads at each step


class _Lstm(nn.Module):
    def __init__(self, width, classes):
        super().__init__()
        self.lstm = nn.LSTM(_STRIDE, 32, batch_first=True)
        self.head = nn.Linear(32 * (width // _STRIDE), classes)

    def forward(self, rows):
        return self.head(self.lstm(rows.unfold(1, _STRIDE, _STRIDE))[0].flatten(1))


def _cnn(width, classes):
    return nn.Sequential(
        nn.Unflatten(1, (1, width)),
        nn.Conv1d(1, 8, 9, stride=2),
        nn.ReLU(),
        nn.Conv1d(8, 16, 5, stride=3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Dropout(0.3),
        nn.LazyLinear(classes),
    )


def _fit_and_predict(build, rows, labels, groups, unseen, seed):
    """Takes the arguments of `_baselines.tune_and_predict`."""
    torch.manual_seed(seed)
    mean = rows.mean(axis=0)
    inputs, unseen = (torch.tensor((part - mean) / (rows - mean).std()) for part in (rows, unseen))
    targets = torch.tensor(labels)
    network = build(rows.shape[1], int(labels.max()) + 1)
    network(inputs[:1])  # sizes the lazy layer
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=_UPDATES)
    for batch in torch.randint(len(rows), (_UPDATES, _BATCH)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(inputs[batch]), targets[batch]).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return network.eval()(unseen).argmax(1).numpy()


NETWORKS = {"1-D CNN": partial(_fit_and_predict, _cnn), "LSTM": partial(_fit_and_predict, _Lstm)}
