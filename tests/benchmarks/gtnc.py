"""GTNC on 104 spectra of 1,000 sites, with the paper's d, θ and χ, beside tensorkrowch."""

import time

import numpy as np
import tensorkrowch
import torch

from models.analysis.model import stack_rows
from models.analysis.runtime import Graph
from tests.benchmarks.timing import compare, report, time_call
from training.fit.spectrum import gtnc
from training.fit.spectrum.cohort_recipe import choose_recipe
from training.fit.spectrum.graphs import gtnc_graph
from training.fit.spectrum.states import contract
from training.simulate.spectrum import CLASSES, simulate_cohort

TIMES_FASTER = 20
CONVERGED_SWEEPS = 60


def main():
    spectra, columns = zip(*simulate_cohort(1, (20, 19, 19, 46)), strict=True)
    rows = stack_rows(choose_recipe(spectra, [], paper=True).extract(spectra))
    labels = np.array([CLASSES.index(test["label"]) for test in columns])
    by_class = [gtnc.feature_map(rows[labels == at], gtnc.SITE_DIM, gtnc.THETA) for at in range(len(CLASSES))]

    def loss(states):
        return -2 * sum(contract(*pair)[1].sum() for pair in zip(states, by_class, strict=True)) / len(rows)

    start = time.perf_counter()
    model = gtnc.train_gtnc(rows, labels, gtnc.SITE_DIM, gtnc.THETA, gtnc.BOND_DIM)
    ours = time.perf_counter() - start
    converged = loss([gtnc.train_state(vectors, gtnc.BOND_DIM, CONVERGED_SWEEPS, 0) for vectors in by_class])
    print(f"NLL {loss(model.states):.3f}; after {CONVERGED_SWEEPS} sweeps {converged:.3f}")
    report("Above the converged NLL", 100 * (loss(model.states) / converged - 1), at_most=1, unit="%")

    peers = [_Peer(vectors) for vectors in by_class]
    start, steps, reached = time.perf_counter(), 0, np.inf
    while reached > 1.01 * converged and time.perf_counter() - start < TIMES_FASTER * ours:
        reached = min(reached, sum(peer.step() for peer in peers) / len(rows))
        steps += 1
    theirs = time.perf_counter() - start
    stopped = "was stopped at" if reached > 1.01 * converged else "reached"
    print(f"tensorkrowch {stopped} NLL {reached:.3f}, after {steps} steps")
    compare("GTNC training", ours, theirs, times_better=TIMES_FASTER)

    graph = Graph(gtnc_graph(model))
    one = torch.tensor(by_class[0][:, :1].transpose(1, 0, 2), dtype=torch.float32)
    with torch.no_grad():
        theirs = time_call(lambda: [peer.amplitudes(one) for peer in peers], 5)
    compare("One GTNC inference", time_call(lambda: graph.score_rows(rows[:1])), theirs, times_better=5)
    junk = np.vstack([np.random.default_rng(0).random((20, 1000)), np.zeros(1000), np.ones(1000)])
    report(
        "Scores of junk that are not finite",
        (~np.isfinite(graph.score_rows(junk))).sum(),
        at_most=0.5,
        unit="",
    )


class _Peer:
    """One class's MPS, trained by Adam. Building and tracing it are not timed.

    From tensorkrowch's own random starts the amplitudes of 1,000 sites underflow, so it is given the class's
    mean product state.
    """

    def __init__(self, vectors):
        torch.manual_seed(0)
        self._data = torch.tensor(vectors.transpose(1, 0, 2), dtype=torch.float32)
        means = torch.nn.functional.normalize(self._data.mean(0), dim=1)
        corner = torch.eye(gtnc.BOND_DIM) * (0.5 + 0.5 * torch.eye(1, gtnc.BOND_DIM))
        cores = [corner[:, None] * mean[:, None] for mean in means]
        cores = [core + 1e-3 * torch.randn_like(core) for core in cores]
        self._mps = tensorkrowch.models.MPS(tensors=[cores[0][0], *cores[1:-1], cores[-1][..., 0]])
        self._mps.auto_stack = False
        self._mps.trace(self._data[:1], inline_input=True, inline_mats=True)
        self._optimiser = torch.optim.Adam(self._mps.parameters(), lr=4e-3)  # best of 0.001, 0.004, 0.015

    def amplitudes(self, data):
        return self._mps(data, inline_input=True, inline_mats=True)

    def step(self):
        """Returns the summed loss before the step."""
        loss = self._log_squared_norm() - 2 * self.amplitudes(self._data).abs().log().mean()
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        return loss.item() * len(self._data)

    def _log_squared_norm(self):
        """In plain PyTorch, since MPS.norm would undo the trace at every step."""
        first, *middle, last = self._mps.tensors
        gram = first.T @ first
        for core in middle:
            gram = core.flatten(0, 1).T @ (gram @ core.flatten(1)).view(-1, gtnc.BOND_DIM)
        return (gram @ last * last).sum().log()
