"""Each measure runs at a small size, and refuses a run that did not do the job. No time is asserted."""

import gc
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest


@pytest.fixture
def cost(monkeypatch):
    pytest.importorskip("langchain", reason="needs the dependency group bench")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    yield import_module("cost")
    gc.unfreeze()


def test_every_contender_does_the_job_sync_and_async(cost):
    rows = cost.cpu(sizes=[(2, 1)])
    assert [len(row) for row in rows.values()] == [3, 3, 3, 3]


def test_concurrent_runs_keep_to_their_own_pages(cost):
    assert list(cost.concurrent(runs=5, steps=2)) == ["CPU s, 5 concurrent runs of 2 steps"]


def test_storage_grows_with_the_work_and_stays_under_35_kb_a_step(cost):
    stored = import_module("costs.in_process").stored
    short, long = (stored("react-loop", steps, "side_effect")["mb"] for steps in (10, 30))
    assert 0.002 < (long - short) / 20 < 0.035


def test_the_parts_are_done_in_both_ways(cost):
    assert [len(row) for row in cost.parallel(latency_s=0, sizes=[1]).values()] == [2, 2]


def test_a_run_that_saw_other_pages_is_refused(cost):
    workload = import_module("costs.workload")
    output = workload.contender(workload.OURS, 2).invoke(workload.task(after=2))
    workload.check_finished(output, 2, after=2)
    with pytest.raises(RuntimeError, match="did not do its job"):
        workload.check_finished(output, 2)


def test_the_table_and_the_chart_show_each_figure(cost):
    rows = {"CPU ms, `--help`": {"react-loop": 50, "a <peer>": 1000}, "Alone": {"react-loop": 1.5}}
    assert cost.table(rows).splitlines()[2:] == [
        "| CPU ms, `--help` | 50 | 1,000 (0.05×) |",
        "| Alone | 1.5 | - |",
    ]
    assert {"a <peer>", "1,000"} <= set(ElementTree.fromstring(cost.chart(rows)).itertext())


@pytest.mark.slow
def test_the_first_request_is_small_and_later_ones_repeat_its_prefix(cost):
    rows = cost.prompt()
    for protocol in ("native", "text"):
        assert rows[f"First request, bytes, {protocol}"]["react-loop"] <= 4500
        assert rows[f"Repeated prefix, % of 30 steps, {protocol}"]["react-loop"] >= 85
