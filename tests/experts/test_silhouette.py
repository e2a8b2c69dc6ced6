import math

import cv2
import numpy as np
import pytest

from passerby.errors import InputError
from passerby.experts.silhouette import Parameters, Silhouette, weigh
from passerby.experts.silhouette_features import Features, find_blobs, measure
from passerby.experts.silhouette_fitting import fit_silhouettes, read_masks
from tests.experts.figures import figure

MEANS = Features(0.3, 0.8, 0.07, 0.28, 27, 1, 0.82)
ONE_DEVIATION = math.exp(-0.5)  # 0.607, just above ρ


def blank():
    return np.zeros((200, 200), np.uint8)


def features(mask):
    (blob,) = find_blobs(mask)
    return measure(blob)


@pytest.mark.parametrize(
    ("changed", "evidence"),
    [
        ({}, (1, 1, 1, 1)),
        ({"aspect": 0.5}, (ONE_DEVIATION, 1, 1, (2 + ONE_DEVIATION) / 3)),
        ({"aspect": 0.7}, (math.exp(-2), 1, 1, 1)),
        ({"ellipse_aspect": 0.6}, (1, 1, 1, 1)),
        ({"iterations": 9, "outside": 9}, (1, 1 / 3, 1, 1)),
        ({"convexity": 9}, (1, 1, 1, 1)),
        ({"vertices": 999}, (1, 1, 2 / 3, 8 / 9)),
        ({"head": math.inf}, (1, 1, 0, 2 / 3)),
    ],
)
def test_evidence_follows_the_papers_formulas(changed, evidence):
    assert weigh(MEANS._replace(**changed), Parameters()) == pytest.approx(evidence)


@pytest.mark.parametrize("lean", [0, 25, -25])
def test_an_ellipse_fits_itself_at_once(lean):
    found = features(cv2.ellipse(blank(), (100, 100), (24, 80), lean, 0, 360, 255, -1))
    assert found.iterations < 0.1
    assert found.outside == 0
    assert found.ellipse_aspect == pytest.approx(0.3, abs=0.01)


def test_no_ellipse_fits_a_horseshoe():
    found = features(cv2.ellipse(blank(), (100, 100), (60, 60), 0, 0, 270, 255, 9))
    assert found.iterations == 1
    assert found.outside > 0.9


def test_the_polygon_of_a_cross_has_eight_convex_and_four_concave_vertices():
    cross = blank()
    cross[20:180, 90:110] = cross[60:80, 60:140] = 255
    found = features(cross)
    assert (found.aspect, found.vertices, found.convexity) == (0.5, 12, 2)


@pytest.mark.parametrize("height", [40, 80, 160])
def test_a_person_is_found_at_any_size(height):
    expert = Silhouette()
    found = expert.detect(figure(height))
    assert found.boxes.tolist() == [list(cv2.boundingRect(figure(height)))]
    assert expert.traits.calibration(found.scores) > 0.6


@pytest.mark.parametrize(
    "mask",
    [
        blank(),
        blank() + 255,
        cv2.rectangle(blank(), (20, 20, 120, 50), 255, -1),
        cv2.rectangle(blank(), (20, 20, 40, 120), 255, -1),
        cv2.circle(blank(), (100, 100), 40, 255, -1),
        cv2.line(blank(), (5, 5), (5, 150), 255),
        figure(120).T.copy(),
    ],
    ids=["empty", "full", "car", "door", "ball", "wire", "dog"],
)
def test_other_shapes_are_not_people(mask):
    assert len(Silhouette().detect(mask)) == 0


def test_tau_is_the_threshold():
    assert len(Silhouette(tau=0.99).detect(figure(80))) == 0


@pytest.mark.parametrize("options", [{"tau": 2}, {"taus": 0.5}, {"aspect": [0.3, 0]}, {"head": 1}])
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=f"options.{next(iter(options))}:"):
        Silhouette(**options)


def test_fitting_finds_both_builds(tmp_path):
    masks = [figure(height, stretch=s) > 0 for height in range(90, 150, 10) for s in (0.8, 1.3)]
    np.savez(tmp_path / "masks.npz", foreground=masks)
    fitted = fit_silhouettes(read_masks(tmp_path / "masks.npz"))
    assert fitted.aspect == pytest.approx((0.38, 0.09), abs=0.02)
    assert fitted.wide_ellipse[0] / fitted.narrow_ellipse[0] == pytest.approx(1.3 / 0.8, abs=0.1)


def test_fitting_refuses_too_few_people_and_other_files(tmp_path):
    with pytest.raises(InputError, match="1 upright"):
        fit_silhouettes([figure(80), blank()])
    for name in ("a.npz", "a.png"):
        (tmp_path / name).write_text("text")
        with pytest.raises(InputError, match="not masks"):
            list(read_masks(tmp_path / name))
