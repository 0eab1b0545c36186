"""The oracles that tune themselves on rows that they hold out: `boosted` and `auto`."""

import numpy as np

from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill
from pentathlon.trainers.contextual.algebra import dot
from pentathlon.trainers.contextual.stored_oracle import StoredOracle
from pentathlon.trainers.contextual.trees import TREE, Sample, boost, sum_trees

_FOLDS, _LARGE, _LARGE_FOLDS = 4, 20_000, 8
"""A large sample is validated on one fold only."""
_LEAST_GROUPS, _MOST_PROFILES = 12, 50
_PENALTIES = 4.0 ** np.arange(8, -2, -1)
_SHARES = np.linspace(0, 1, 5)


@kernel(allocates=True)
def _predict(
    inputs: Array, line: Array, nodes: Array, leaves: Array, share: float, logistic: bool, low: float, span: float
) -> Array:
    predictions = sum_trees(inputs, nodes, leaves)
    for row in range(len(inputs)):
        score = predictions[row] * share + (1 - share) * (dot(line[:-1], inputs[row]) + line[-1])
        predictions[row] = low + span * (1 / (1 + np.exp(-score)) if logistic else score)
    return predictions


def _loss(scores: Array, sample: Sample, logistic: bool) -> float:
    losses = np.logaddexp(0, scores) - sample.targets * scores if logistic else (scores - sample.targets) ** 2 / 2
    return float(losses @ sample.weights)


def _penalised_line(sample: Sample, logistic: bool, penalty: float, start: Array) -> Array:
    """The weights of a ridge or logistic regression on standardised inputs, and last its intercept."""
    from scipy.optimize import minimize
    from scipy.special import expit

    def objective(line: Array) -> tuple[float, Array]:
        scores, shrinkage = sample.inputs @ line[:-1] + line[-1], penalty * line[:-1]
        errors = sample.weights * ((expit(scores) if logistic else scores) - sample.targets)
        slope = np.append(errors @ sample.inputs + shrinkage, errors.sum())
        return _loss(scores, sample, logistic) + float(shrinkage @ line[:-1]) / 2, slope

    return np.asarray(minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x)


def _best_line(sample: Sample, folds: list[Array], logistic: bool) -> tuple[Array, Array]:
    """The line with the penalty that validates best, in the inputs' own units; and its scores on the folds' rows."""
    centre, scale = sample.inputs.mean(axis=0, dtype=float), sample.inputs.std(axis=0, dtype=float)
    low, high = sample.inputs.min(axis=0), sample.inputs.max(axis=0)
    # Scaling a rare category by its deviation would spare it most of the penalty.
    scale = np.where(((sample.inputs == low) | (sample.inputs == high)).all(axis=0), (high - low) / 2, scale)
    scale[low == high] = np.inf
    scaled = sample._replace(inputs=sample.inputs - centre)
    np.divide(scaled.inputs, scale, out=scaled.inputs)
    held = sample.take(np.concatenate([np.flatnonzero(fold) for fold in folds]))
    trains = [scaled._replace(weights=scaled.weights * ~fold) for fold in folds]
    lines, tried = [np.zeros(len(scale) + 1)] * len(folds), []
    for penalty in (one for one in _PENALTIES if one <= 16 * len(sample.targets)):
        lines = [_penalised_line(train, logistic, penalty, line) for train, line in zip(trains, lines, strict=True)]
        scores = np.concatenate(
            [scaled.inputs[fold] @ line[:-1] + line[-1] for fold, line in zip(folds, lines, strict=True)]
        )
        tried.append((_loss(scores, held, logistic), penalty, np.mean(lines, axis=0), scores))
        if len(tried) > 2 and tried[-1][0] > tried[-2][0] > tried[-3][0]:
            break
    _, penalty, line, scores = min(tried, key=lambda one: one[0])
    line = _penalised_line(scaled, logistic, penalty, line)
    return np.append(line[:-1] / scale, line[-1] - centre @ (line[:-1] / scale)), scores


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The index of the first of each distinct row, and each row's place among those."""
    whole = np.ascontiguousarray(rows).view(np.dtype((np.void, rows.itemsize * rows.shape[1])))[:, 0]
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


class LinearOrBoosted(StoredOracle):
    """A penalised linear model and gradient-boosted trees, in the mix that predicts held-out rows best.

    Validation also sets the penalty and the number of trees. Rewards of two values get the logistic link.
    """

    shares = _SHARES
    """The shares of the trees in a prediction that are tried."""

    def __init__(self, size: int) -> None:
        self.arrays = {"line": np.zeros(size + 1), "trees": np.zeros(0, TREE)}
        self.arrays |= {name: np.zeros(1) for name in ("share", "logistic", "low", "span")}

    def fit(self, contexts: Array, rewards: Array, importances: Array, generator: np.random.Generator) -> None:
        """A table's rows come again and again. Copies are merged, and never validate each other."""
        inputs = contexts.astype(np.float32)
        firsts, groups = _distinct(inputs)
        if len(firsts) <= _MOST_PROFILES:  # Every new row will equal a known one.
            return self.fit_groups(inputs, rewards, importances, np.arange(len(rewards)), generator)
        rows, places = _distinct(np.stack([groups, rewards], axis=1))
        return self.fit_groups(inputs[rows], rewards[rows], np.bincount(places, importances), groups[rows], generator)

    def fit_groups(
        self, contexts: Array, rewards: Array, importances: Array, groups: Array, generator: np.random.Generator
    ) -> None:
        low, high = rewards.min(), rewards.max()
        names, groups = np.unique(groups, return_inverse=True)
        count = _LARGE_FOLDS if len(rewards) >= _LARGE else _FOLDS
        fold_of = generator.permutation(len(names))[groups] % count
        folds = [fold_of == fold for fold in range(1 if len(rewards) >= _LARGE else count)]
        line, trees, share, logistic = np.zeros(contexts.shape[1] + 1), np.zeros(0, TREE), 0.0, False
        if len(names) < _LEAST_GROUPS or any(np.ptp(rewards[~fold]) == 0 for fold in folds):
            low, span = np.average(rewards, weights=importances), 0.0
        else:
            logistic = bool(((rewards == low) | (rewards == high)).all())
            low, span = (low, high - low) if logistic else (rewards.mean(), rewards.std())
            weights = importances * (importances.sum() / (importances @ importances))  # They sum to what they tell.
            sample = Sample(np.asarray(contexts, np.float32), (rewards - low) / span, weights)
            line, trees, share = self._blend(sample, folds, logistic, int(generator.integers(2**31)))
        numbers = {"share": share, "logistic": logistic, "low": low, "span": span}
        self.arrays = {"line": line, "trees": trees} | {name: np.array([one], float) for name, one in numbers.items()}

    def _blend(self, sample: Sample, folds: list[Array], logistic: bool, seed: int) -> tuple[Array, Array, float]:
        """The line, the folds' trees as one forest, and the forest's share."""
        held = sample.take(np.concatenate([np.flatnonzero(fold) for fold in folds]))
        forests = [boost(sample.take(~fold), sample.take(fold), logistic, seed) for fold in folds]
        by_trees = np.concatenate(
            [
                sum_trees(sample.inputs[fold], own["nodes"], own["leaves"])
                for fold, own in zip(folds, forests, strict=True)
            ]
        )
        line, by_line = np.zeros(sample.inputs.shape[1] + 1), by_trees
        if self.shares.min() < 1:
            line, by_line = _best_line(sample, folds, logistic)
        share = min(self.shares, key=lambda share: _loss(share * by_trees + (1 - share) * by_line, held, logistic))
        trees = np.concatenate(forests) if share else np.zeros(0, TREE)
        trees["leaves"] /= len(folds)
        return line, trees, share

    def predict(self, contexts: Array) -> Array:
        own, trees = self.arrays, self.arrays["trees"]
        how = own["share"][0], bool(own["logistic"][0]), own["low"][0], own["span"][0]
        return _predict(np.ascontiguousarray(contexts, np.float32), own["line"], trees["nodes"], trees["leaves"], *how)

    def restore(self, saved: Arrays) -> None:
        self.arrays["trees"] = np.zeros(len(saved["trees"]), TREE)
        fill(self.arrays, saved)
        if (self.arrays["trees"]["nodes"]["feature"] >= len(self.arrays["line"]) - 1).any():
            raise CheckpointError("the checkpoint is damaged: a tree asks for a feature that there is not")


class BoostedTrees(LinearOrBoosted):
    """The trees alone."""

    shares = np.ones(1)
