"""Walks a reply once, from the top, and lists its decisions.

Each reader consumes its own span, so a keyword or a tag inside an argument is never seen here.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...rules.literals import Unreadable, read_value
from ..types import Call, ToolSpec
from . import layout, markup, reasoning
from .actions import Action, read_action, read_arguments, read_blob
from .binding import FINISH, find_action, find_tool
from .blobs import NAME_KEYS, blob_calls, blob_thought
from .layout import SPACE, keyword, label, read_fence, skip
from .prose import announces_a_call

# A failed read may have looked at all the rest of the text. Bounding the reads keeps the walk linear.
MAX_READS = 64

Form = Literal["markup", "data", "call", "words", "final", "answer"]

_KEYWORDS = {
    "thought": layout.THOUGHT,
    "input": layout.INPUT,
    "action": layout.ACTION,
    "tool": layout.TOOL,
    "observation": layout.OBSERVATION,
    "final": layout.FINAL,
    "answer": layout.ANSWER,
}
_LINE = r"(?:^|(?<=think[>\]▷])|(?<=thinking>)|(?<=reasoning>))"
_PATTERN = "|".join(
    [
        *(rf"(?P<{kind}>{_LINE}{keyword(words)})" for kind, words in _KEYWORDS.items()),
        rf"(?P<open>{reasoning.OPEN})|(?P<close>{reasoning.CLOSE})|(?P<markup>{markup.OPENER})",
        rf"(?P<debris>{markup.DEBRIS})|(?P<result><tool_response>|<observation>)",
        r"(?P<tagged>^<(?:final_)?answer>)",
        r"(?P<blob>(?:\[\s{0,20})?\{(?=\s{0,20}[\"'“]))",
        rf"(?P<call>{_LINE}\[?(?=[^\W\d][\w.]{{0,80}}+[(\[]))",
    ]
)
_MARKS = layout.marks(_PATTERN)
_MARKS_IN_LINES = layout.marks(
    rf"{_PATTERN}|(?<=[\s。；！，])(?P<late_action>{label('(?-i:Action)|行动')})"
    rf"|(?<=[\s。；！，])(?<!the )(?<! a )(?<! my )(?P<late_final>{label('(?-i:Final Answer)|最终答案')})"
)
_LEAKED_CALL = layout.marks(rf"^(?:{markup.OPENER})(?! [a-z])")
_STEP_OVER = re.compile(rf"[ .。]*+(?:\n|\Z|{label(layout.ANY_KEYWORD)})", re.I)
_CALL_NAME = re.compile(r"[\w.]+")
_REPLY_OVER = re.compile(
    rf"[\s\]`]*+(?:\Z|{keyword(layout.OBSERVATION)}|{layout.RESIDUE}|{layout.END_TOKEN}|</tool_call>"
    rf"|,? ?[\w.]++\(|\{{)|\s++{keyword(layout.FINAL)}",
    re.I,
)
_BLOB_HEAD = re.compile(rf"""["'](?:{"|".join(NAME_KEYS)})["']\s*+:\s*+["']([^"'\n]{{1,120}})["']""")
_ANSWER_RESIDUE = re.compile(
    r"\n[*# ]{0,6}(?:Observ[a-z]{0,5}|观察)[ \d]{0,4}[:：*]{0,3}\Z|</(?:final_)?answer>\Z"
)


@dataclass(frozen=True)
class Decision:
    call: Call  # to FINISH for an answer
    form: Form
    thought: str


@dataclass
class Scan:
    decisions: list[Decision] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)  # since the last decision
    reasoning: str = ""
    has_thought: bool = False  # a Thought keyword was seen
    opens_with_keyword: bool = False
    has_keyword: bool = False
    has_gap: bool = False  # an Action Input or an Observation came before any decision
    unfinished: bool = False  # a think block never ends

    @property
    def thought(self) -> str:
        return "".join(self.prose).strip() or self.reasoning


class Scanner:
    """With `within_lines`, Action and Final Answer also count in the middle of a line."""

    def __init__(self, text: str, tools: Sequence[ToolSpec], *, within_lines: bool = False) -> None:
        self.text, self.tools = text, tools
        self.marks = _MARKS_IN_LINES if within_lines else _MARKS
        self.found = Scan()
        self.reads = 0
        self.in_labelled_prose = False
        self.observed = False  # inside an Observation that the model wrote
        self.closed = False  # what follows rests on an invented Observation

    def scan(self) -> Scan:
        at = 0
        while mark := self.marks.search(self.text, at):
            self._say(self.text[at : mark.start()])
            end = self._read(mark)
            if end is None:
                if mark["fence"]:
                    _, end = read_fence(self.text, mark)
                else:
                    end = max(mark.end(), mark.start() + 1)
                self._say(self.text[mark.start() : end])
            at = end
            if at >= len(self.text):
                break
        self._say(self.text[at:])
        return self.found

    def _say(self, words: str) -> None:
        if not self.observed and (self.found.prose or words.strip()):
            self.found.prose.append(words)

    def _read(self, mark: re.Match[str]) -> int | None:
        """Take in what starts at a mark and return its end, or None if it is only prose."""
        kind, found = mark.lastgroup, self.found
        if kind == "quoted" or (kind in ("thought", "answer") and self._is_plain_label(mark)):
            return None
        if kind == "close":
            return self._forget(mark.end()) if reasoning.ends_reasoning(self.text, mark) else None
        if kind in ("thought", "input", "observation", "result"):
            self._note_keyword()
            self.observed = kind != "thought"
            self.closed |= kind in ("observation", "result") and bool(found.decisions)
            found.has_thought |= kind == "thought"
            found.has_gap |= self.observed and not found.decisions
            return mark.end()
        if kind in ("final", "late_final", "tagged", "answer"):
            return self._answer(mark.end(), "answer" if kind == "answer" else "final")
        if kind == "debris":
            if found.decisions or self.text[mark.start() - 1] == " ":
                return mark.end() if found.decisions else None
            return self._decide(Action([markup.broken_markup(self.tools)], mark.end()), "markup")
        return self._read_span(mark) if self.reads < MAX_READS else None

    def _is_plain_label(self, mark: re.Match[str]) -> bool:
        """Words such as Reasoning and Answer also label the parts of an ordinary answer."""
        if self.found.has_keyword or not self.found.prose:
            return False
        if mark["thought"]:
            return not re.search("thought|思考", mark[0], re.I)
        self.in_labelled_prose |= layout.line_end(self.text, mark.end()) < len(self.text)
        return self.in_labelled_prose

    def _read_span(self, mark: re.Match[str]) -> int | None:
        kind, text = mark.lastgroup, self.text
        if kind == "open":
            return self._think(mark)
        if kind == "call":
            return self._lone_call(mark.end())
        if kind == "fence":
            return self._fenced(mark)
        if kind == "blob":
            return self._blob(mark.start())
        self.reads += 1
        if kind == "markup":
            leaked = markup.read_markup(text, mark.start(), self.tools)
            return self._decide(leaked, "markup") if leaked else None
        action = read_action(text, mark.end(), self.tools)
        if kind != "action" and not self._names_a_tool(action.calls):
            return None
        if kind == "tool" and not action.explicit:
            return None
        if kind == "late_action" and not _STEP_OVER.match(text, action.end):
            return None
        self._note_keyword()
        return self._decide(action, "call" if action.explicit and kind != "late_action" else "words")

    def _names_a_tool(self, calls: Sequence[Call]) -> bool:
        return any(call.tool == FINISH.name or find_tool(call.tool, self.tools) for call in calls)

    def _note_keyword(self) -> None:
        found = self.found
        found.opens_with_keyword |= not (found.has_keyword or found.prose)
        found.has_keyword = True

    def _decide(self, action: Action, form: Form) -> int:
        found = self.found
        if action.calls and not self.closed:
            thought = found.thought
            if found.decisions and not found.prose:
                thought = found.decisions[-1].thought
            found.decisions += [Decision(call, form, thought) for call in action.calls]
            found.prose = []
        self.observed = False
        return action.end

    def _forget(self, end: int) -> int:
        """All before an unpaired closing tag was reasoning."""
        self.found = Scan(reasoning="" if self.found.decisions else self.found.thought)
        self.observed = self.closed = False
        return end

    def _think(self, mark: re.Match[str]) -> int | None:
        if self.text[mark.start() - 1 : mark.end() + 1] == f" {mark[0]} " and self.found.prose:
            return None  # a word in a sentence
        if block := reasoning.read_block(self.text, mark.end()):
            self.found.reasoning = block[0]
            return block[1]
        self.reads += 1
        if not (reasoning.opens_line(self.text, mark.start()) or self.text.startswith("\n", mark.end())):
            return None
        self.found.unfinished = True
        return len(self.text)

    def _answer(self, start: int, form: Form) -> int | None:
        if end := reasoning.after_stray_close(self.text, start):
            return self._forget(end)
        may_leak = form == "answer" and self.reads < MAX_READS
        if may_leak and next(layout.unquoted(_LEAKED_CALL, self.text, start), None):
            self.reads += 1
            return None  # a call outranks a mere "Answer:"
        self._note_keyword()
        # The colon stands for the keyword: a tag straight after it does not open a line.
        answer = reasoning.strip_reasoning(":" + self.text[start:]).removeprefix(":")
        answer = _ANSWER_RESIDUE.sub("", answer).strip()
        bolded = self.text[max(0, start - 30) : start].rpartition("\n")[2].count("**") == 1
        answer = answer.replace("**", "", 1) if bolded else answer
        decisions = self.found.decisions
        if decisions and decisions[-1].call == Call(FINISH.name, {"answer": ""}):
            self.found.prose = [decisions.pop().thought]  # "Action: Finish", then the answer itself
        return self._decide(Action([Call(FINISH.name, {"answer": answer})], len(self.text)), form)

    def _means_to_act(self) -> bool:
        found = self.found
        return not found.prose or found.has_thought or announces_a_call("".join(found.prose[-20:]))

    def _lone_call(self, start: int) -> int | None:
        """Read `search("x")` with no keyword before it."""
        name = _CALL_NAME.match(self.text, start)
        tool = find_action(name[0], self.tools) if name else None
        if not name or not tool or self.observed or not self._means_to_act():
            return None
        self.reads += 1
        action = read_arguments(tool, self.text, name.end())
        return self._decide(action, "call") if _REPLY_OVER.match(self.text, action.end) else None

    def _fenced(self, fence: re.Match[str]) -> int | None:
        """A fence is quoted text, unless it holds just the call that the reply has led up to."""
        start = skip(SPACE, self.text, fence.end())
        if not self._means_to_act():
            return None
        count = len(self.found.decisions)
        is_json = self.text.startswith(("{", "["), start)
        if not (is_json or self.found.prose or fence["info"].startswith("tool")):
            return None
        end = self._blob(start, fenced=True) if is_json else self._lone_call(start)
        decided = end is not None and len(self.found.decisions) > count
        return max(end or 0, read_fence(self.text, fence)[1]) if decided else None

    def _blob(self, start: int, *, fenced: bool = False) -> int | None:
        if self.observed:
            return None
        try:
            value, end = read_value(self.text, start)
        except Unreadable:
            self.reads += 1
            head = _BLOB_HEAD.search(self.text, start, start + 2000)
            if head and find_action(head[1], self.tools) and self._means_to_act():
                return self._decide(read_blob(self.text, start, self.tools), "data")
            return None
        calls = blob_calls(value, self.tools)
        stands_alone = not self.found.prose and not fenced and self.text.startswith("\n", end)
        if calls and (stands_alone or _REPLY_OVER.match(self.text, end)):
            self._say(blob_thought(value))
            return self._decide(Action(calls, end), "data")
        if fenced:
            return None
        self._say(self.text[start:end])
        return end
