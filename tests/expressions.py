"""Random expressions, and their values by Python's own `eval`, a row at a time in fp64."""

import numpy as np
import scipy.special

NAMESPACE = {
    **{name: getattr(np, name) for name in ("abs", "exp", "log", "sqrt", "sin", "cos", "tanh")},
    "max": np.maximum,
    "min": np.minimum,
    "sigmoid": scipy.special.expit,
    "relu": lambda a: np.maximum(a, 0),
    "leaky_relu": lambda a, slope: np.where(a > 0, a, slope * a),
    "dot": lambda a, b: np.sum(a * b, axis=-1, keepdims=True),
}
REDUCERS = {"sum": np.sum, "mean": np.mean, "max": np.max, "min": np.min}

# All are smooth enough on bounded operands for fp32 to come close.
FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / (2 + abs({})))", "max({}, {})", "min({}, {})"),
    *("tanh(dot({}, {}) / 8)", "relu({})", "leaky_relu({}, 0.1)", "sigmoid({})", "(-{})"),
    *("exp(sin({}))", "log(2 + cos({}))", "sqrt(1 + {} ** 2)", "(1.5 * {})"),
]


def random_expression(random, names, depth):
    if depth == 0:
        return random.choice(names)
    form = random.choice(FORMS[:7] if random.random() < 0.6 else FORMS)
    return form.format(*(random_expression(random, names, depth - 1) for _ in range(2)))


def messages(matrix, text, operands):
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    picks = {"u": matrix.indices, "v": rows, "e": slice(None)}
    axes = max(array.ndim for array in operands.values())
    values = {
        name: np.expand_dims(array, tuple(range(1, 1 + max(axes, 2) - array.ndim)))[
            picks[name[0]]
        ].astype(float)
        for name, array in operands.items()
    }
    with np.errstate(all="ignore"):
        result = eval(text, NAMESPACE, values)
    return result if axes > 1 else result[:, 0]


def expected(matrix, text, reduce, operands, score=None):
    on_edges = messages(matrix, text, operands)
    if reduce is None:
        return on_edges
    scores = (
        np.zeros((len(on_edges),) + (1,) * (on_edges.ndim - 1))
        if score is None
        else messages(matrix, score, operands)
    )
    out = np.zeros((matrix.shape[0], *np.broadcast_shapes(on_edges.shape[1:], scores.shape[1:])))
    for row in np.flatnonzero(np.diff(matrix.indptr)):
        own = slice(*matrix.indptr[row : row + 2])
        weights = 1 if score is None else scipy.special.softmax(scores[own], axis=0)
        out[row] = REDUCERS[reduce](weights * on_edges[own], axis=0)
    return out
