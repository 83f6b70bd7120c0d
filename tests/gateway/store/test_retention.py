import time

import pytest

from guard_gateway.store.retention import DAY
from support.calls import ROUTINE, call, recorded


@pytest.fixture
def days_kept(world, pipeline, monkeypatch):
    """Makes a call on each of the days, and gives the days of the records that are left."""
    start = time.time()

    def run(*days):
        for day in days:
            monkeypatch.setattr(time, "time", lambda day=day: start + day * DAY)
            pipeline.judge(call(world, ROUTINE, session=str(day)))
        rows = sorted(recorded(pipeline), key=lambda row: row.id)
        return [round((row.at - start) / DAY) for row in rows]

    return run


@pytest.mark.parametrize("wrong", [365, 3650, -365])
def test_a_wrong_clock_loses_nothing_and_pruning_goes_on(days_kept, wrong):
    assert days_kept(0, wrong, wrong + 0.1, 1, 30, 60) == [0, wrong, wrong, 1, 30, 60]
    assert days_kept(92) == [30, 60, 92]


def test_a_long_absence_is_believed_after_a_day(days_kept):
    assert days_kept(0, 200) == [0, 200]
    assert days_kept(201.1) == [200, 201]
