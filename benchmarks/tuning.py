"""What each of the tracker's tuned values is worth: the accuracy with that value switched off.

    python -m benchmarks.tuning FOOTAGE [NAME ...]

A value whose row equals the first is idle. A row takes as long as the default's accuracy does.
"""

import argparse
from dataclasses import fields
from pathlib import Path

from benchmarks.accuracy.comparison import compare, in_parallel
from benchmarks.accuracy.scoring import Scorer
from passerby.tracking.tuning import Tuning

OFF: dict[str, float] = {}
"""The value at which a mechanism does nothing. One that has no such value is doubled."""


def main() -> None:
    names = [field.name for field in fields(Tuning)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a folder for each clip, with its video.mp4")
    parser.add_argument(
        "names", nargs="*", default=names, help="the values to try; by default, all"
    )
    arguments = parser.parse_args()
    tunings = {"As shipped": Tuning()}
    for name in arguments.names:
        value = OFF.get(name, 2 * getattr(Tuning(), name))
        tunings[f"`{name}` = {value:g}"] = Tuning(**{name: value})
    scorers = [Scorer(arguments.footage.absolute(), tuning=each) for each in tunings.values()]
    print(compare(dict(zip(tunings, in_parallel(scorers), strict=True))))


if __name__ == "__main__":
    main()
