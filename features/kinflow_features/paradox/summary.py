"""The shape of the follow graph. Assortativity, clustering and path length take it as undirected."""

import msgspec
import numpy as np

from kinflow_features.scores.batch import FixedGraph
from kinflow_streams.arrays import Array, Floats, kernel

_CLUSTERING_SAMPLE = 10_000
_PATH_SOURCES, _PATH_WORK = 1000, 10**9  # each source costs a visit to every link


class Summary(msgspec.Struct, frozen=True):
    users: int  # with a follow in either direction
    links: int  # follows
    mean_degree: float  # follows for each user
    assortativity: float | None  # none, if all have the same degree
    clustering: float
    path_length: float  # between users who are connected


def summarise(graph: FixedGraph) -> Summary:
    links, degree = graph.links, graph.degrees[:, 2].astype(np.float64)
    users = np.random.default_rng(0).permutation(np.flatnonzero(degree))
    # The correlation of the degrees at the two ends of a link.
    centred = degree - (degree**2).sum() / degree.sum()
    variance = (degree * centred**2).sum()
    assortativity = float(centred @ (links @ centred) / variance) if variance > 1e-9 else None
    clustering = _clustering(links.indptr, links.indices, users[:_CLUSTERING_SAMPLE]).mean()
    sources = users[: int(np.clip(_PATH_WORK // links.nnz, 16, _PATH_SOURCES))]
    path_length = _mean_distance(links.indptr, links.indices, sources)
    return Summary(
        len(users), graph.follows.nnz, graph.follows.nnz / len(users), assortativity, float(clustering), path_length
    )


@kernel
def _clustering(starts: Array, others: Array, users: Array) -> Floats:
    shares = np.zeros(len(users))
    neighbour_of = np.full(len(starts), -1)
    for n, user in enumerate(users):
        neighbours = others[starts[user] : starts[user + 1]]
        neighbour_of[neighbours] = user
        closed = 0
        for neighbour in neighbours:
            for other in others[starts[neighbour] : starts[neighbour + 1]]:
                closed += neighbour_of[other] == user
        shares[n] = closed / max(len(neighbours) * (len(neighbours) - 1), 1)
    return shares


@kernel
def _mean_distance(starts: Array, others: Array, sources: Array) -> float:
    total = pairs = 0
    distance, queue = np.empty(len(starts), np.int32), np.empty(len(starts), np.int32)
    for source in sources:
        distance[:] = -1
        distance[source], queue[0] = 0, source
        visited, found = 0, 1
        while visited < found:
            user = queue[visited]
            visited += 1
            for other in others[starts[user] : starts[user + 1]]:
                if distance[other] < 0:
                    distance[other], queue[found] = distance[user] + 1, other
                    found += 1
                    total += distance[other]
        pairs += found - 1
    return total / pairs
