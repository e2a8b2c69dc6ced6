import asyncio

import pytest

from passerby.config.editing import PlaceChange, PlaceEdits
from passerby.config.loading import file_stamp, load_topology
from passerby.control.configuration import Configuration
from passerby.errors import PasserbyError
from passerby.messages.plan import Outcome, Plan
from tests.events.scripted import LEFT_HALF, until

SITE = "cameras:\n  door: sim://empty\n"
TOKEN = "the-owners-token-0123456789"
PORCH = PlaceChange("door", PlaceEdits(zones={"porch": {"points": LEFT_HALF}}))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "topology.yaml").write_text(SITE)
    return tmp_path / "topology.yaml"


@pytest.fixture
async def owner(path, monkeypatch):
    async def load_pools(plan):
        if "hog" in plan.topology.pools:
            raise PasserbyError("hog does not load.")
        if "faulty" in plan.topology.pools:
            raise KeyError("a secret")

    monkeypatch.setattr("passerby.control.configuration.POLL_S", 0.01)
    plan = Plan(load_topology(path), topology_path=path, file_stamp=file_stamp(path), token=TOKEN)
    owner = Configuration(plan, load_pools, lambda _: None)
    following = asyncio.create_task(owner.follow_file())
    yield owner
    following.cancel()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SITE + "  new: ~videos/door.mp4\n", "cameras.new.source: starts with ~"),
        (SITE + "data_dir: ~nobody-here/events\n", "data_dir: starts with ~"),
        (SITE + "detectors: {a: {model: ~nobody-here/a.onnx}}\n", "starts with ~"),
        (SITE + f"detectors: {{a: {{model: {'x' * 300}.onnx}}}}\n", "name too long"),
        (SITE + f"  new: {'x' * 300}.mp4\n", "name too long"),
        (SITE + f"viewer: {{tokens: {{a: {{token: {TOKEN}}}}}}}\n", "the site's own token"),
        ("%YAML 1.3\n---\n" + SITE, "the %YAML line"),
        (SITE + "detectors: {hog: {model: hog}}\n", "hog does not load."),
        (SITE + "detectors: {faulty: {model: hog}}\n", "KeyError. See the log."),
    ],
    ids=range(9),
)
async def test_a_bad_edit_is_refused_with_its_cause_and_the_next_is_taken_up(
    owner, path, text, cause
):
    path.write_text(text)
    await until(lambda: owner.plan.notice)
    assert cause in owner.plan.notice
    assert (owner.plan.version, list(owner.plan.topology.cameras)) == (0, ["door"])
    path.write_text(SITE + "latency_s: 2\n")
    await until(lambda: owner.plan.version == 1)
    assert (owner.plan.topology.latency_s, owner.plan.notice) == (2, None)


async def test_the_pages_change_is_running_by_the_time_that_it_is_accepted(owner, path):
    assert await owner.apply(PORCH) == Outcome(1)
    assert "porch" in owner.plan.topology.cameras["door"].zones
    assert load_topology(path) == owner.plan.topology
    await asyncio.sleep(0.1)
    assert owner.plan.version == 1


async def test_the_pages_change_is_refused_while_the_file_holds_an_edit_that_was(owner, path):
    path.write_text(text := SITE + "detectors: {hog: {model: hog}}\n")
    outcome = await owner.apply(PORCH)
    assert (outcome.version, "hog does not load." in outcome.refusal) == (0, True)
    assert path.read_text() == text
