"""What each of the tracker's tuned values is worth: the accuracy with that value switched off.

    python -m benchmarks.tuning FOOTAGE [NAME ...]

A value whose row equals the first is idle. A row takes as long as the default's accuracy does.
"""

import argparse
import math
from dataclasses import fields
from pathlib import Path

from benchmarks.accuracy.comparison import compare, in_parallel
from benchmarks.accuracy.scoring import Scorer
from passerby.tracking.tuning import Tuning

OFF = (
    dict.fromkeys(("fixture_odds", "confirmed_odds", "odd_size_odds", "first_odds"), 1.0)
    | dict.fromkeys(("piece_odds", "flicker", "present_share"), 1.0)
    | dict.fromkeys(("size_gain", "colour_gain", "stale_say"), 1.0)
    | dict.fromkeys(("unconfirmed_cost", "weak_cost", "faint", "handover_s", "lively"), 0.0)
    | dict.fromkeys(("held_score", "least_shape", "nobody_there", "worth_asking"), 0.0)
    | dict.fromkeys(("awaiting_s", "whole"), 0.0)
    | dict.fromkeys(("brisk", "reappearing_s", "faint_s", "together_s"), math.inf)
    | dict.fromkeys(("unsure_s", "ask_again_s", "vouching"), math.inf)
    | dict.fromkeys(("other_light", "other_view", "somebody_there", "resting_s"), math.inf)
    | {"weak_piece_share": Tuning.piece_share, "left_s": Tuning.lost_s}
    | {"hidden_fade": Tuning.open_fade}
)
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
