"""Scores several topologies or tunings on all the cores, and sets them side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from statistics import fmean

from threadpoolctl import threadpool_limits

from benchmarks.accuracy.scoring import Result, Scorer

GROUPS = {"streets": "Streets", "home": "Homes", "awkward": "Awkward", "nobody": "Nobody"}


def in_parallel(scorers: Iterable[Scorer]) -> Iterator[list[Result]]:
    """Yields the results of each scorer, in their order."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as cores:
        jobs = [[cores.submit(_score, each, part) for part in each.PARTS] for each in scorers]
        for parts in jobs:
            yield list(chain.from_iterable(part.result() for part in parts))


def _score(scorer: Scorer, part: str) -> list[Result]:
    with threadpool_limits(1):
        return list(getattr(scorer, part)())


def merits(results: Sequence[Result]) -> dict[str, float]:
    """Returns the mean merit of each group of results, and as "all", the mean of the groups."""
    groups = {each.group for each in results}
    means = {group: fmean(r.merit for r in results if r.group == group) for group in groups}
    return means | ({"all": fmean(means.values())} if groups == GROUPS.keys() else {})


def compare(scored: Mapping[str, Sequence[Result]]) -> str:
    rows = []
    for name, results in scored.items():
        means, targets = merits(results), [each.met for each in results if each.target]
        cells = [f"{means[group]:.3f}" if group in means else "" for group in (*GROUPS, "all")]
        rows.append([name, *cells, f"{sum(targets)} of {len(targets)}"])
    return table(["", *GROUPS.values(), "Mean", "Targets met"], rows)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
