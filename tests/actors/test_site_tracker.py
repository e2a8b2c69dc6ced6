from tests.actors.sites import RunningSite, until

FLOOR = "[[0.1, 0.9, 0, 6], [0.9, 0.9, 6, 6], [0.7, 0.5, 6, 0], [0.3, 0.5, 0, 0]]"
TOPOLOGY = f"""
cameras:
  one: {{source: "sim://lobby", floor: {FLOOR}}}
  two: {{source: "sim://lobby", floor: {FLOOR}}}
detectors: {{builtin: {{model: builtin}}}}
segmentation: {{use: none}}
data_dir: data
"""


def test_two_views_share_their_people_and_a_dead_tracker_is_named_and_replaced(tmp_path):
    with RunningSite(tmp_path, TOPOLOGY) as site:

        def has_someone_in_both():
            return any(len(person["cameras"]) == 2 for person in site.get("/api/map")["people"])

        site.await_live()
        until(has_someone_in_both)
        until(lambda: site.status()["people_today"])
        (tracker,) = site.processes("SiteTrackerActor")
        tracker.kill()
        record = site.await_records("one", lambda record: record["people"])
        assert all(person["person"] > 0 and person["at"] for person in record["people"])
        until(lambda: any("was away" in problem for problem in site.status()["problems"]))
        assert site.processes("SiteTrackerActor")
