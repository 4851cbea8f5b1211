"""Memorise saves what a turn learnt, for later threads."""

from ..loop.memory import memory_of
from ..loop.scene import Scene
from ..runtime.flow import Flow
from ..state.schema import Update


def memorise(scene: Scene) -> Flow[Update]:
    memory, report = memory_of(scene), scene.state["report"]
    task, thread, turn = scene.task, scene.thread_id, report["turn"]
    try:
        for item in report.get("reflections", ()):
            lesson = item["lesson"] or item["reason"]
            yield from memory.save("lesson", task, lesson, thread, turn, [item["after_step"]])
        if report["status"] == "backed":
            steps = sorted({item["step"] for item in report["evidence"]})
            yield from memory.save("finding", task, report["answer"], thread, turn, steps)
    except Exception as error:  # each kind of store has errors of its own
        notice = scene.say("notice.memory", detail=type(error).__name__)
        report = report | {"notices": [*report.get("notices", ()), notice]}
        return {**scene.update(), "report": report}
    return scene.update()
