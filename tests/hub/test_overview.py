from passerby.hub.overview import CameraOverview
from passerby.messages.reports import CameraStats
from tests.pipeline.reports import hear, report


def test_the_count_is_unknown_without_an_answer_or_a_report():
    overview = CameraOverview()
    hear(overview, report(), 0)
    assert (overview.status(1).people, overview.status(10).people) == (1, None)
    hear(overview, report(missing=("net",), unknown=True), 11)
    assert (overview.status(11).state, overview.status(11).people) == ("stalled", None)


def test_a_camera_that_is_unpaused_is_starting_and_not_offline():
    overview = CameraOverview()
    hear(overview, report(), 0)
    overview.pause()
    assert overview.status(100).state == "starting"


def test_counts_go_on_rising_across_workers_and_work_is_what_is_new():
    overview = CameraOverview()
    hear(overview, report(stats=CameraStats(shed=4, moved=10)), 0)
    work = hear(overview, report(stats=CameraStats(shed=7, moved=12), age_s=2), 1)
    assert (work.frames, work.shed, work.tardy) == (2, 3, 1)
    assert hear(overview, report("second", CameraStats(shed=1)), 2).shed == 0
    assert overview.status(2).shed == 8
