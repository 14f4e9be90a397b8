"""Searching a grid of choices for its fastest point, with few measurements.

A point has one index for each gene. `guided` is our reading of G-Sparse's tuner: an evolutionary
search whose fitness is a cost model, which is fitted anew to the measurements after each batch.
"""

from collections.abc import Callable, Sequence

import numpy as np

Point = tuple[int, ...]
Measure = Callable[[list[Point]], list[float]]
"""Takes a batch, so that its kernels can compile side by side."""

FIRST_BATCH = 12
BATCH = 4
POPULATION = 48
GENERATIONS = 3
TREES = 32
OPTIMISM = 0.5
"""The weight of the trees' disagreement, which draws the search to what the model knows least."""


def exhaustive(
    points: Sequence[Point],
    measure: Measure,
    _: int,
    start: list[Point],
    random: np.random.Generator,
) -> dict[Point, float]:
    return at_random(points, measure, len(points), start, random)


def at_random(
    points: Sequence[Point],
    measure: Measure,
    budget: int,
    start: list[Point],
    random: np.random.Generator,
) -> dict[Point, float]:
    """The times of `budget` points, in the order of measuring, beginning with `start`."""
    chosen = list(dict.fromkeys([*start, *(points[i] for i in random.permutation(len(points)))]))[
        :budget
    ]
    return dict(zip(chosen, measure(chosen), strict=True))


def guided(
    points: Sequence[Point],
    measure: Measure,
    budget: int,
    start: list[Point],
    random: np.random.Generator,
) -> dict[Point, float]:
    from sklearn.ensemble import ExtraTreesRegressor

    times = at_random(points, measure, min(budget, FIRST_BATCH), start, random)
    valid, sizes = set(points), np.max(points, axis=0) + 1

    def features(batch: Sequence[Point]) -> np.ndarray:
        """Each gene as a number, and as one flag for each of its values."""
        genes = np.array(batch)
        flags = [genes[:, [gene]] == np.arange(size) for gene, size in enumerate(sizes)]
        return np.hstack([genes, *flags], dtype=np.float32)

    while len(times) < min(budget, len(points)):
        # Speed relative to the best, so that the model spends itself on the fast points.
        speeds = min(times.values()) / np.array(list(times.values()))
        model = ExtraTreesRegressor(TREES, max_features=0.5, random_state=random.integers(2**31))
        model.fit(features(list(times)), speeds**2)

        fitness: dict[Point, float] = {}
        population = sorted(times, key=times.__getitem__)[:BATCH]
        for _ in range(GENERATIONS):
            immigrants = (points[i] for i in random.integers(len(points), size=POPULATION // 4))
            young = sorted(
                (_offspring(population, sizes, random) | set(immigrants))
                & valid - {*times, *fitness}
            )
            if young:
                rows = features(young)
                votes = np.array(
                    [tree.predict(rows, check_input=False) for tree in model.estimators_]
                )
                fitness |= zip(
                    young, votes.mean(axis=0) + OPTIMISM * votes.std(axis=0), strict=True
                )
            population = (
                sorted(fitness, key=fitness.__getitem__, reverse=True)[: POPULATION // 4]
                or population
            )
        batch = [point for point in population if point not in times][
            : min(BATCH, budget - len(times))
        ]
        times |= zip(batch, measure(batch), strict=True)
    return times


def _offspring(parents: list[Point], sizes: np.ndarray, random: np.random.Generator) -> set[Point]:
    """Uniform crossover of two parents, and one mutated gene."""
    count = 2 * POPULATION
    couples = np.array(parents)[random.integers(len(parents), size=(2, count))]
    children = np.where(random.random(couples.shape[1:]) < 0.5, couples[0], couples[1])
    genes = random.choice(len(sizes), count, p=sizes / sizes.sum())
    children[np.arange(count), genes] = random.integers(sizes[genes])
    return set(map(tuple, children.tolist()))


SEARCHES = {"guided": guided, "random": at_random, "exhaustive": exhaustive}
