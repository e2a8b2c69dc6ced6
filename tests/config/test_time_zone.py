import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from passerby.config.time_zone import machine_time_zone


@pytest.fixture
def named_under():
    with pytest.MonkeyPatch.context() as patch:

        def named_under(setting):
            patch.setenv("TZ", setting)
            time.tzset()
            return machine_time_zone()

        yield named_under
    time.tzset()


@pytest.mark.parametrize("name", ["Asia/Kolkata", "Europe/Madrid", "UTC"])
def test_the_machines_own_name_is_kept(named_under, name):
    assert named_under(name) == named_under(f":{name}") == name


@pytest.mark.parametrize(
    ("rule", "hours"), [("JST-9", [9, 9]), ("CET-1CEST,M3.5.0,M10.5.0/3", [1, 2])]
)
def test_a_rule_gets_the_name_of_a_zone_that_keeps_it(named_under, rule, hours):
    zone = ZoneInfo(named_under(rule))
    offsets = [datetime(2027, month, 1, tzinfo=zone).utcoffset() for month in (1, 7)]
    assert [offset.total_seconds() / 3600 for offset in offsets] == hours
