"""The rows of one step: thought, action, retries, observation and Guard's decision."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..state.records import Step
from .markup import Content, Html, tag
from .widgets import as_json, aside, badge, duration, row, verbatim

_INLINE_CHARS = 90


def thought_row(thought: str) -> Content:
    return row("Thought", tag("p", thought, class_="thought")) if thought.strip() else None


def action_row(tool: str, args: Mapping[str, Any], *remarks: Content) -> Html:
    """Short arguments stay on the tool's line. A long one, such as a file's content, gets a block."""
    inline, blocks = [], []
    for name, value in args.items():
        text = value if isinstance(value, str) and value.strip() else as_json(value, None)
        label = tag("span", name, class_="name")
        if len(text) <= _INLINE_CHARS and "\n" not in text:
            inline.append([" ", tag("span", label, " ", text, class_="argument")])
        else:
            blocks.append(tag("div", label, verbatim(text), class_="argument"))
    call = tag("code", tag("b", tool), inline)
    return row("Action", tag("div", call, remarks, class_="action"), blocks)


def remarks_on(step: Step) -> Iterator[Content]:
    if step.get("kind") == "verify":
        yield badge("verify")
    if branch := step.get("branch"):
        yield badge("chosen", "idea") if branch["chosen"] else None
    yield aside(
        f"score {branch['score']:g}" if branch else None,
        "side effect" if step.get("effect") == "side_effect" else None,
        duration(step["seconds"]) if "seconds" in step else None,
    )


def retry_rows(errors: Sequence[str]) -> Content:
    return [row(f"Retry {number}", verbatim(error, "retried")) for number, error in enumerate(errors, 1)]


def observation_row(step: Step, text: Content) -> Html:
    warnings = [
        not step["ok"] and badge(step.get("failure", "error").replace("_", " "), "failed"),
        step.get("suspicious") and badge("reads like instructions; treated as data", "caution"),
        step.get("unredacted") and badge("this tool may show secrets to the model", "caution"),
        "stored" in step and aside("an excerpt, as the model saw it"),
    ]
    shown = [warning for warning in warnings if isinstance(warning, Html)]
    body = verbatim(text, "" if step["ok"] else "failed") if step["observation"] else aside("no output")
    return row("Observation", body, tag("div", shown, class_="remarks") if shown else None)


def guard_row(step: Step) -> Html:
    decision = tag("span", step["next"].replace("_", " "), class_=f"decision {step['next']}")
    stall = step.get("stall")
    return row("Guard", decision, " ", aside(step.get("why"), stall and f"no progress: {stall}"))
