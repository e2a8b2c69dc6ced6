import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from passerby.commands.calibrate import calibrate
from passerby.commands.evaluate import evaluate
from passerby.commands.fuse import fuse
from passerby.config.detectors import Detector
from passerby.config.loading import load_topology
from passerby.detections import Detections
from passerby.errors import InputError
from passerby.evaluation.files import evaluate_file
from passerby.evaluation.mot import read_mot, write_mot
from passerby.experts.loading import load_expert
from passerby.fusion.box_table import BoxTable
from passerby.video import simulated
from tests.evaluation.crowds import crowd, detect
from tests.experts.figures import figure


@pytest.fixture
def folder(tmp_path):
    """Truth, two good detectors whose scores have different ranges, and a poor one."""
    truth = crowd()
    second = detect(truth, seed=2)
    files = {
        "gt": truth,
        "first": detect(truth, seed=1),
        "second": replace(second, scores=200 * second.scores - 80),
        "poor": detect(truth, seed=3, jitter_px=9, noise=1),
    }
    for name, boxes in files.items():
        write_mot(tmp_path / f"{name}.txt", boxes)
    return tmp_path


def files(folder, *names):
    return [folder / f"{name}.txt" for name in names]


def auc(folder, name):
    return evaluate_file(*files(folder, name, "gt")).accuracy.auc


def test_fusion_beats_each_detector_in_either_order(folder):
    fuse(files(folder, "first", "second"), folder / "one.txt")
    fuse(files(folder, "second", "first"), folder / "other.txt")
    assert (folder / "one.txt").read_text() == (folder / "other.txt").read_text()
    assert auc(folder, "one") > max(auc(folder, "first"), auc(folder, "second")) + 0.05


@pytest.mark.parametrize(
    ("rule", "min_matches", "scores"),
    [("weighted", 1, [0.6, 0.3]), ("average", 1, [0.6, 0.6]), ("product", 2, [0.32])],
)
def test_uncalibrated_scores_follow_the_rule(tmp_path, rule, min_matches, scores):
    (tmp_path / "a.txt").write_text("1,-1,10,20,30,80,0.8\n1,-1,300,20,30,80,0.6\n")
    (tmp_path / "b.txt").write_text("1,-1,12,20,32,80,0.4\n")
    out = tmp_path / "out.txt"
    fuse(files(tmp_path, "a", "b"), out, rule=rule, min_matches=min_matches, calibrate=False)
    assert read_mot(out).scores == pytest.approx(scores)
    assert read_mot(out).boxes[0].tolist() == [11, 20, 31, 80]


@pytest.mark.parametrize(("gain", "shift"), [(1, 0), (100, 0), (7, -5), (0.1, 0)])
def test_by_default_a_half_parts_people_from_false_alarms_on_any_scale(tmp_path, gain, shift):
    """These files hold few false alarms, so half of their ranks would be people under 0.5."""
    write_mot(tmp_path / "gt.txt", truth := crowd())
    first, second = (each[each.scores > 0.5] for each in (detect(truth, seed=n) for n in (1, 2)))
    write_mot(tmp_path / "a.txt", first)
    write_mot(tmp_path / "b.txt", replace(second, scores=gain * second.scores + shift))
    fuse(files(tmp_path, "a", "b"), tmp_path / "out.txt")
    fuse(files(tmp_path, "a", "b"), tmp_path / "ranks.txt", ranks=True)
    chances, ranks = (evaluate_file(*files(tmp_path, n, "gt")).accuracy for n in ("out", "ranks"))
    assert chances.f1_at(0.5) > ranks.f1_at(0.5) + 0.15
    assert chances.auc > ranks.auc - 0.01


@pytest.mark.parametrize("score", [0.2, 0.9])
def test_by_default_scores_that_can_be_chances_keep_their_meaning(tmp_path, score, capsys):
    for name in "ab":
        write_mot(tmp_path / f"{name}.txt", replace(crowd(), scores=np.full(200, score)))
    fuse(files(tmp_path, "a", "b"), tmp_path / "out.txt")
    assert read_mot(tmp_path / "out.txt").scores == pytest.approx(score)
    assert "chances" not in capsys.readouterr().err


@pytest.mark.parametrize(("other", "words"), [("first", "files agree"), ("empty", "their ranks")])
def test_fuse_says_which_file_it_put_on_another_scale(folder, capsys, other, words):
    (folder / "empty.txt").touch()
    fuse(files(folder, other, "second"), folder / "out.txt")
    assert re.search(f"second.txt: its scores cannot be chances.*{words}", capsys.readouterr().err)


def test_fuse_says_when_files_cover_different_frames(folder, capsys):
    first = read_mot(folder / "first.txt")
    write_mot(folder / "half.txt", first[first.frames < 20])
    (folder / "empty.txt").touch()
    fuse(files(folder, "first", "half", "empty"), folder / "out.txt")
    said = capsys.readouterr().err
    assert "different frames" in said
    assert "empty.txt has no detections" in said


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("first.txt", {}, "also an input"),
        ("out.txt", {"calibrate": False}, r"second\.txt: its scores run from"),
        ("out.txt", {"calibrate": False, "ranks": True}, "contradict"),
        ("out.txt", {"min_matches": 3}, "1 to 2"),
        ("gt.txt/out.txt", {}, "another place"),
    ],
)
def test_fuse_refuses_and_changes_nothing(folder, out, options, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(InputError, match=cause):
        fuse(files(folder, "first", "second"), folder / out, **options)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_evaluate_prints_json_or_a_table_and_plots(folder, capsys):
    found = (folder / "first.txt").rename(folder / "_$a^$.txt")
    evaluate([found], folder / "gt.txt", as_json=True, plot=folder / "pr.svg")
    figures = json.loads(capsys.readouterr().out)
    assert 0.5 < min(figures["auc"], figures["ap50"], figures["f1"]) < 1
    assert f"_$a^$.txt (AUC {figures['auc']:.3f})" in (folder / "pr.svg").read_text()
    evaluate([found], folder / "gt.txt")
    assert "40 of 40 frames" in capsys.readouterr().out
    with pytest.raises(InputError, match="plot format"):
        evaluate([found], folder / "gt.txt", plot=folder / "pr.doc")


def test_several_files_share_a_plot_even_if_they_share_a_name(folder, capsys):
    (folder / "other").mkdir()
    found = [folder / "first.txt", (folder / "poor.txt").rename(folder / "other" / "first.txt")]
    evaluate(found, folder / "gt.txt", as_json=True, plot=folder / "pr.svg")
    good, poor = map(json.loads, capsys.readouterr().out.splitlines())
    assert good["auc"] > poor["auc"]
    for each, path in zip((good, poor), found, strict=True):
        assert f"{path} (AUC {each['auc']:.3f})" in (folder / "pr.svg").read_text()


def test_learnt_weights_keep_a_poor_detector_from_doing_harm(folder):
    inputs, learnt = files(folder, "first", "second", "poor"), folder / "learnt.json"
    calibrate(list(map(str, inputs)), learnt, truth=files(folder, "gt"))
    assert json.loads(learnt.read_text())["experts"]["poor"]["weight"] < 0.05
    fuse(inputs[:2], folder / "two.txt", calibration=learnt)
    fuse(inputs, folder / "three.txt", calibration=learnt)
    assert auc(folder, "three") > auc(folder, "two") - 0.01
    with pytest.raises(InputError, match="but not gt"):
        fuse(files(folder, "gt"), folder / "out.txt", calibration=learnt)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_pool_takes_what_was_learnt_from_footage(tmp_path, labelled):
    boxes = {k: simulated.truth("sim://plaza", k) for k in range(60)}
    truth = {k: Detections.of(each, np.ones(len(each))) for k, each in boxes.items()}
    write_mot(tmp_path / "gt.txt", BoxTable.from_frames(truth))
    out, labels = tmp_path / "learnt.json", files(tmp_path, "gt") if labelled else []
    calibrate(["sim://plaza?seconds=4"], out, truth=labels, frames=30)
    learnt = json.loads(out.read_text())["experts"]["builtin"]
    traits = load_expert(Detector(model="builtin", calibration=out)).traits
    assert traits.calibration.votes == tuple(learnt["votes"])
    assert traits.calibration.votes[-1] > 0.9
    assert ("weight" in learnt) == labelled


def test_calibrate_refuses_too_few_boxes_and_foreign_truth(folder):
    (folder / "few.txt").write_text("1,-1,10,20,30,80,0.8\n")
    with pytest.raises(InputError, match="few has 1 boxes"):
        calibrate([str(folder / "few.txt")], folder / "out.json")
    write_mot(folder / "far.txt", replace(crowd(), boxes=crowd().boxes + 900))
    with pytest.raises(InputError, match="No box matches"):
        calibrate([str(folder / "first.txt")], folder / "out.json", truth=files(folder, "far"))


def test_masks_give_a_pool_that_a_topology_can_use(tmp_path):
    for height in range(80, 140, 5):
        cv2.imwrite(tmp_path / f"{height}.png", figure(height, stretch=1.3))
    out = tmp_path / "topology.yaml"
    calibrate([str(tmp_path)], out, masks=True)
    out.write_text(out.read_text() + "cameras: {door: {source: 'sim://plaza'}}\n")
    expert = load_expert(load_topology(out).detectors["silhouette"])
    assert expert.parameters.aspect[0] == pytest.approx(0.47, abs=0.02)
