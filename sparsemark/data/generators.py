"""Synthetic matrices. Each is a function of its parameters and seed alone, on CPU and GPU alike.

A generator's parameters are its keyword arguments; `LIMITS` gives the range of each.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np

from sparsemark.data.csr import MAX_INDEX, Array, Csr, from_edges, from_keys, pack
from sparsemark.data.draws import Draws
from sparsemark.errors import UserError, unknown

LARGEST_TEAM = 96
TEAM_REACH = 400


def _scale(fractions: Array, size: int) -> Array:
    return (fractions * size).astype(np.int64)


def _shuffled_graph(draws: Draws, nodes: int, u: Array, v: Array) -> Csr:
    """The simple graph on the edges (u, v), with its ids in random order."""
    label = draws.xp.argsort(draws.bits(nodes, 99))
    keep = u != v
    return from_edges(nodes, label[u[keep]], label[v[keep]], draws.xp)


def rmat(draws: Draws, *, scale: int, degree: int = 16) -> Csr:
    """Graph500's R-MAT: 2**scale nodes, `degree` draws a node, quadrants .57, .19, .19, .05."""
    edges = degree << scale
    u, v = draws.xp.zeros((2, edges), np.int64)
    for level in range(scale):
        r = draws.uniform(edges, level)
        u = 2 * u + (r >= 0.76)
        v = 2 * v + (((r >= 0.57) & (r < 0.76)) | (r >= 0.95))
    return _shuffled_graph(draws, 1 << scale, u, v)


def communities(
    draws: Draws, *, nodes: int, edges: int, count: int = 40, inside: float = 0.8, skew: float = 1.5
) -> Csr:
    """Skewed degrees and `count` planted communities, which hold the share `inside` of edges."""
    u = _scale(draws.skewed(edges, 1, skew), nodes)
    v = _scale(draws.skewed(edges, 2, skew), nodes)
    near = v - v % count + u % count
    stays = (draws.uniform(edges, 3) < inside) & (near < nodes)
    return _shuffled_graph(draws, nodes, u, draws.xp.where(stays, near, v))


def teams(draws: Draws, *, nodes: int, count: int) -> Csr:
    """`count` overlapping near-cliques of 2 to 96 members, as in a social network."""
    xp = draws.xp
    sizes = xp.minimum(2.0 / xp.sqrt(1.0 - draws.uniform(count, 1)), LARGEST_TEAM)
    histogram = xp.bincount(sizes.astype(np.int64)).tolist()
    us, vs = [], []
    for size, number in enumerate(histogram):
        if not number:
            continue
        seats = number * size
        home = xp.repeat(_scale(draws.uniform(number, 100 + size), nodes), size)
        local = (home + _scale(draws.uniform(seats, 200 + size), TEAM_REACH)) % nodes
        hub = _scale(draws.skewed(seats, 300 + size, 2.5), nodes)
        members = xp.where(draws.uniform(seats, 400 + size) < 0.25, hub, local).reshape(-1, size)
        i, j = map(xp.asarray, np.triu_indices(size, 1))
        keep = draws.uniform(number * len(i), 500 + size) < 0.8
        us.append(members[:, i].ravel()[keep])
        vs.append(members[:, j].ravel()[keep])
    return _shuffled_graph(draws, nodes, xp.concatenate(us), xp.concatenate(vs))


def mesh(draws: Draws, *, side: int, dims: int = 2, dof: int = 1) -> Csr:
    """The full 3**dims-point stencil in natural order, with `dof` unknowns a grid point."""
    xp = draws.xp
    points = xp.arange(side**dims, dtype=np.int64)
    keys = []
    for steps in product((-1, 0, 1), repeat=dims):
        inner, shift = points, 0
        for axis, step in enumerate(steps):
            moved = inner // side**axis % side + step
            inner = inner[(moved >= 0) & (moved < side)]
            shift += step * side**axis
        for a, b in product(range(dof), repeat=2):
            keys.append(pack(inner * dof + a, (inner + shift) * dof + b))
    rows = len(points) * dof
    return from_keys((rows, rows), xp.concatenate(keys), xp)


def web(draws: Draws, *, nodes: int, edges: int) -> Csr:
    """Directed and heavy-tailed both ways, with the long rows first: hard to balance."""
    rows, cols = (_scale(draws.skewed(edges, stream, 2), nodes) for stream in (1, 2))
    return from_keys((nodes, nodes), pack(rows, cols), draws.xp)


GENERATORS: dict[str, Callable[..., Csr]] = {
    generator.__name__: generator for generator in (rmat, communities, teams, mesh, web)
}

LIMITS = {
    "seed": (0, 2**63 - 1),
    "scale": (1, 30),
    "degree": (1, 1024),
    "nodes": (1, MAX_INDEX),
    "edges": (1, 2**36),
    "count": (1, MAX_INDEX),
    "inside": (0, 1),
    "skew": (0.5, 8),
    "side": (1, MAX_INDEX),
    "dims": (1, 4),
    "dof": (1, 16),
}


def entries_of(generator: str, arguments: Mapping[str, Any]) -> int:
    """About as many as it makes before it merges repeated ones."""
    match generator, arguments:
        case "rmat", {"scale": scale, "degree": degree}:
            return int(2 * degree << scale)
        case "mesh", {"side": side, "dims": dims, "dof": dof}:
            return int((3 * side) ** dims * dof**2)
        case "teams", {"count": count}:
            return int(25 * count)
    return int(2 * arguments["edges"])


def _parameters(generator: str) -> list[inspect.Parameter]:
    _, *own = inspect.signature(GENERATORS[generator]).parameters.values()
    seed = inspect.Parameter("seed", inspect.Parameter.KEYWORD_ONLY, default=0, annotation=int)
    return [*own, seed]


def usage(generator: str) -> str:
    """A generator's parameters, with their defaults."""
    pairs = (
        f"{p.name}={'N' if p.default is p.empty else p.default}" for p in _parameters(generator)
    )
    return f"{generator}:{','.join(pairs)}"


def parse_arguments(generator: str, given: Mapping[str, str]) -> dict[str, Any]:
    """All of a generator's arguments and its seed, typed and within their limits."""
    parameters = _parameters(generator)
    names = [parameter.name for parameter in parameters]
    for name in given:
        if name not in names:
            raise unknown(f"{generator} parameter", name, names)
    arguments = {}
    for parameter in parameters:
        name, (low, high) = parameter.name, LIMITS[parameter.name]
        if name not in given and parameter.default is parameter.empty:
            raise UserError(f"{generator} needs {name}=...; write {usage(generator)}")
        try:
            arguments[name] = parameter.annotation(given.get(name, parameter.default))
        except ValueError:
            arguments[name] = math.nan
        if not low <= arguments[name] <= high:
            kind = "an integer" if parameter.annotation is int else "a number"
            raise UserError(f"{generator}: {name}={given[name]} is not {kind} from {low} to {high}")
    if arguments.get("skew", 0) % 0.5:
        raise UserError(f"{generator}: skew must be a multiple of 0.5")
    if (
        generator == "mesh"
        and arguments["side"] ** arguments["dims"] * arguments["dof"] > MAX_INDEX
    ):
        raise UserError(f"mesh: it would have more than {MAX_INDEX} rows")
    return arguments


def generate(generator: str, arguments: Mapping[str, Any], xp: Any = np) -> Csr:
    """The matrix, in the memory of `xp`."""
    rest = dict(arguments)
    return GENERATORS[generator](Draws(rest.pop("seed", 0), xp), **rest)
