"""Principal axes, from whichever side of the data is smaller."""

from typing import NamedTuple

import numpy as np

from models.records.samples import Floats

_SPARE_AXES = 16


class Components(NamedTuple):
    mean: Floats
    variances: Floats  # descending
    axes: Floats  # (width, components)


def principal_components(rows: Floats, count: int) -> Components:
    """At most `count`, and no more than the rows can span."""
    mean = rows.mean(axis=0)
    scatter, axes = leading_axes(rows - mean, min(count, len(rows) - 1))
    return Components(mean, scatter / len(rows), axes)


def quick_components(rows: Floats, count: int) -> Components:
    """By randomised subspace iteration (Halko, Martinsson and Tropp, 2011), in a third of the time.

    Only axes with nearly equal variances are mixed, and those are the noise's, of which any serve as well.
    """
    if min(rows.shape) <= 2 * (count + _SPARE_AXES):
        return principal_components(rows, count)
    mean = rows.mean(axis=0)
    centred = (rows - mean).astype(np.float32)
    scatter = (centred.T @ centred).astype(np.float64)
    span = scatter @ np.random.default_rng(0).random((len(scatter), count + _SPARE_AXES))
    for _ in range(2):
        span = np.linalg.qr(scatter @ (scatter @ span))[0]
    values, axes = np.linalg.eigh(span.T @ scatter @ span)
    return Components(mean, values[::-1][:count] / len(rows), span @ axes[:, ::-1][:, :count])


def leading_axes(rows: Floats, count: int, gram: Floats | None = None) -> tuple[Floats, Floats]:
    """The largest eigenvalues of rowsᵀ·gram·rows, descending, and their eigenvectors as columns."""
    span = None
    if len(rows) < rows.shape[1]:  # the smaller problem, within the rows' span
        if gram is None:  # cheaper than a QR decomposition, unless the rows span too little to divide by
            values, mixes = leading_axes(rows.T, count)
            if values[-1] > 1e-8 * values[0]:
                return values, rows.T @ mixes / np.sqrt(values)
        span, triangle = np.linalg.qr(rows.T)
        rows = triangle.T
    values, axes = np.linalg.eigh(rows.T @ (rows if gram is None else gram @ rows))
    values, axes = values[::-1][:count], axes[:, ::-1][:, :count]
    return values, axes if span is None else span @ axes
