"""CPU, storage and memory with an instant model. Each measure gives `{row: {contender: figure}}`."""

import asyncio
import gc
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from .workload import (
    BARE,
    DEEP,
    GUARDED,
    OURS,
    check_finished,
    contender,
    if_installed,
    page,
    page_of_new_words,
    task,
)

THREAD = {"configurable": {"thread_id": "thread"}}


def cpu(sizes=((10, 41), (100, 7))):
    """Each size is a number of steps and of rounds. The contenders take turns within a round."""
    rows = {}
    with asyncio.Runner() as loop:
        modes = {"sync": lambda agent: agent.invoke(task()), "async": lambda a: loop.run(a.ainvoke(task()))}
        for mode, run in modes.items():
            for name in (OURS, GUARDED, BARE):
                run(contender(name, 3))
            for steps, rounds in sizes:
                label = f"CPU ms a step, {steps} steps, {mode}"
                usual = {number: page(number) for number in range(1, steps + 1)}
                rows[label] = _ms_a_step(run, [usual] * rounds)
                editions = [{n: page_of_new_words(n, (label, each)) for n in usual} for each in range(rounds)]
                rows[f"{label}, new words"] = _ms_a_step(run, editions)
    return rows


def _ms_a_step(run, editions):
    """The median of one round for each edition of the pages."""
    steps, pages = len(editions[0]), {}
    agents = {name: contender(name, steps, pages=pages.get) for name in (OURS, GUARDED, BARE)}
    spent = {name: [] for name in agents}
    for edition in editions:
        pages.update(edition)
        for name, agent in agents.items():
            output, seconds = _timed(run, agent)
            check_finished(output, steps)
            spent[name].append(seconds * 1000 / steps)
    return {name: median(ms) for name, ms in spent.items()}


def storage(steps=100):
    _make_pages(steps)
    peers = {name: stored(name, steps) for name in (BARE, *if_installed(DEEP))}
    runs = {OURS: stored(OURS, steps), **peers}
    journalled = {OURS: stored(OURS, steps, effect="side_effect"), **peers}
    return {
        f"SQLite MB, {steps} steps, read-only tool": _column(runs, "mb"),
        f"SQLite MB, {steps} steps, tool with a side effect": _column(journalled, "mb"),
        f"CPU ms a step with SQLite, {steps} steps, read-only tool": _column(runs, "ms"),
        f"CPU ms a step with SQLite, {steps} steps, tool with a side effect": _column(journalled, "ms"),
        f"CPU ms to reopen the thread, {steps} steps": _column(runs, "reopen"),
    }


def long(steps=1000):
    """create_agent runs without SQLite only: it stores its whole history at every step, some 3 GB."""
    runs = {name: _in_new_process(_followed, name, steps) for name in (OURS, BARE)}
    in_sqlite = {OURS: _in_new_process(stored, OURS, steps)}
    return {
        f"CPU ms a step, first tenth of {steps}": _column(runs, "early"),
        f"CPU ms a step, last tenth of {steps}": _column(runs, "late"),
        f"Peak memory added, MB, {steps} steps": _column(runs, "memory"),
        f"CPU ms a step with SQLite, first tenth of {steps}": _column(in_sqlite, "early"),
        f"CPU ms a step with SQLite, last tenth of {steps}": _column(in_sqlite, "late"),
        f"Peak memory added with SQLite, MB, {steps} steps": _column(in_sqlite, "memory"),
        f"SQLite MB, {steps} steps": _column(in_sqlite, "mb"),
        f"CPU ms to reopen the thread, {steps} steps": _column(in_sqlite, "reopen"),
    }


def concurrent(runs=200, steps=3):
    """One agent and one checkpointer serve all the runs, and each run reads pages of its own."""

    async def all_at_once(agent):
        configs = [{"configurable": {"thread_id": str(index)}} for index in range(runs)]
        return await asyncio.gather(*(agent.ainvoke(task(i * steps), configs[i]) for i in range(runs)))

    _make_pages(runs * steps)
    row = {}
    for name in (OURS, GUARDED, BARE):
        asyncio.run(contender(name, steps).ainvoke(task()))
        agent = contender(name, steps, checkpointer=InMemorySaver())
        outputs, row[name] = _timed(asyncio.run, all_at_once(agent))
        for index, output in enumerate(outputs):
            check_finished(output, steps, after=index * steps)
    return {f"CPU s, {runs} concurrent runs of {steps} steps": row}


def stored(name, steps, effect="read_only"):
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "threads.sqlite"))
        with SqliteSaver.from_conn_string(path) as saver:
            figures = _followed(name, steps, effect=effect, checkpointer=saver)
        figures["mb"] = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
        with SqliteSaver.from_conn_string(path) as saver:
            state, seconds = _timed(contender(name, steps, checkpointer=saver).get_state, THREAD)
        check_finished(state.values, steps)
    return figures | {"reopen": seconds * 1000}


def _followed(name, steps, **options):
    """One run, with the CPU clock read each time the tool runs."""
    _make_pages(steps)
    contender(name, 3).invoke(task())
    ticks = []
    agent = contender(name, steps, on_read=lambda: ticks.append(time.process_time()), **options)
    before = _peak_mb()
    output, seconds = _timed(agent.invoke, task(), THREAD)
    check_finished(output, steps)
    tenth = max(steps // 10, 1)
    return {
        "ms": seconds * 1000 / steps,
        "early": (ticks[tenth] - ticks[0]) * 1000 / tenth,
        "late": (ticks[-1] - ticks[-1 - tenth]) * 1000 / tenth,
        "memory": _peak_mb() - before,
    }


def _in_new_process(function, *args):
    """Peak memory can only be read for a whole process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *args).result()


def _peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _timed(function, *args):
    """Every thread's CPU time counts. No contender pays for collecting the garbage of the one before."""
    gc.collect()
    gc.freeze()
    started = time.process_time()
    return function(*args), time.process_time() - started


def _make_pages(count):
    for number in range(count):
        page(number + 1)


def _column(runs, figure):
    return {name: figures[figure] for name, figures in runs.items()}
