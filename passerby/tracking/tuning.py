"""Every tuned value of the tracker. `python -m benchmarks.tuning` shows what each one is worth.

Lengths are in sizes of the person, which is the longer side of their box. Odds multiply those of a
track's score, as in Bayes' rule.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # How people move, for the Kalman filter.
    box_noise: float = 0.05  # the error of a detector's box centre
    acceleration: float = 0.22  # the speed gained or lost over a second
    brisk: float = 1.0  # a second: anyone faster is running
    first_speed: float = 0.8  # a new person may be walking this fast in any direction
    reappearing_s: float = 0.7  # after a longer gap they may have turned
    size_gain: float = 0.6  # the say of a new box in a track's size
    colour_gain: float = 0.2  # the say of a new box in a track's colours
    slow: float = 0.2  # a second: anyone slower is standing

    # Which detection continues which track. Costs are negative log-likelihoods.
    height_spread: float = 0.13  # of the logarithm of the height, between frames
    colour_spread: float = 4.0  # the grey levels of mean difference that cost 1
    max_cost: float = 14.0
    unconfirmed_cost: float = 3.5  # a doubtful track must not take a person from a known one
    weak_cost: float = 4.0  # for a detection that scores 0
    faint: float = 0.3  # a lower score gets a track last, and never one that is out of sight
    faint_s: float = 1.0  # how long such scores alone can carry a known person
    overlaid: float = 0.4  # of the smaller box: a detection that lies where a track just was
    handover_s: float = 2.0  # a new track that starts this soon on a lost one is the same person

    # What a track's score is made of.
    present_share: float = 0.4  # from this frame, rather than from the running mean
    flicker: float = 0.6  # what a miss leaves of the evidence for an unconfirmed track
    travelled: float = 0.35  # further than a box jitters on a coat or a statue
    lively: float = 0.3  # with less motion, a track that wanders is hopping between fixtures
    fixture_odds: float = 0.3  # for what has never moved: a clear person passes, a bollard not
    confirmed_odds: float = 1.6  # for someone known, in whom a low vote is likelier an occlusion
    odd_size_odds: float = 0.25  # at worst: children are not the usual height either
    first_odds: float = 0.3  # for a single sighting
    piece_odds: float = 0.1  # for a box that has only ever been seen on a known person
    piece_share: float = 0.7  # of the smaller box: this much in another makes it such a box
    weak_piece_share: float = 0.35  # the same, for a box that the detectors themselves doubt
    whole: float = 0.75  # what has never moved is such a weak box below this belief
    together_s: float = 2.0  # of two boxes that stay so for this long, the weaker is one too

    # People who are not found.
    open_fade: float = 0.4  # the memories over which a score fades in the open,
    hidden_fade: float = 0.7  # and for someone who is behind another
    lost_s: float = 5.0  # how long someone out of sight keeps their track,
    left_s: float = 1.5  # or someone who was on their way out of the picture,
    resting_lost_s: float = 60.0  # or someone who had been keeping still,
    tentative_s: float = 0.9  # or a track that was never confirmed,
    awaiting_s: float = 2.5  # or one that a verdict may yet confirm
    resting_s: float = 10.0  # in one place, which counts as keeping still
    trusted: float = 0.75  # a track that has scored this is surely a person
    held_score: float = 0.6  # the least score of such a person while their shape is there
    least_shape: float = 0.1  # of the area of their box: a smaller shape is not their body
    leaving_change: float = 0.5  # of a box: nobody leaves with less of it changing
    unchecked_s: float = 120.0  # how long they are held with no word from any expert

    # Second opinions.
    worth_asking: float = 0.25  # no verdict would lift a track with a lower belief
    certain: float = 0.75  # a track with a higher score is not asked about again
    vouching: float = 0.75  # a higher "yes" makes up for being new, and for never moving
    unsure_s: float = 1.5  # a trusted track is asked about again after this long with a lower one
    ask_again_s: float = 4.0  # about an uncertain track that moves; it doubles each time
    stale_say: float = 0.15  # of its weight: the say of a "yes" once its track has moved on
    other_light: float = 14.0  # the grey levels by which colours differ in another light
    other_view: float = 1.4  # the ratio by which a box's sides differ in another view
    nobody_there: float = 0.06  # a shape with a lower segmentation confidence is no body
    somebody_there: float = 0.5  # with a higher one, someone who was lost is where they were
    same_looks: float = 0.8  # the cosine between two appearances of one statue
