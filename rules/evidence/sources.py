"""Which parts of an observation are the world's word, and which only the model's own come back."""

from collections.abc import Sequence
from functools import cached_property

from ...state.records import Step
from ..progress.actions import Purpose, command_of, purpose, said, tool_words
from ..progress.misses import is_miss
from ..shell.command_lines import split_commands
from ..text import fold, leaves, regex, terms
from .claims import Claim
from .matching import Span, Text, locate

_ECHO_FRAME = r"""(?x) (?:(?:results?|matches|hits|search(?:ed|ing)?|looking|looked|information
        |info)\ (?:for|of|on|about|up)
    | (?:query|"q"|input|echo|received|you\ (?:said|asked|sent|entered)|searched|搜索|查询|关键词
        |输入)\W{0,2}[:=]?
    | ^\$\ | 关于) [^\n:]{0,60}$"""
_OWN_WORDS = 6  # that an unknown tool must add to a line, before the line is more than an echo


class Source:
    """A step, as something that may back a claim."""

    def __init__(self, step: Step, earlier: Sequence["Source"]) -> None:
        self.step = step
        self.text = Text(step["observation"])
        self._earlier, self._count = earlier, len(earlier)

    @property
    def earlier(self) -> Sequence["Source"]:
        return self._earlier[: self._count]

    @cached_property
    def origin(self) -> "Source":
        """The step that a `recall` repeats, whose arguments and standing it shares."""
        if self.step["action"]["tool"] != "recall":
            return self
        args = self.step["action"]["args"]
        wanted = str(args.get("turn") or self.step["turn"]), str(args.get("step"))
        for source in reversed(self.earlier):
            if wanted == (str(source.step["turn"]), str(source.step["n"])):
                return source.origin
        return self

    @cached_property
    def args(self) -> Text:
        if self.step["action"]["tool"] == "recall" and self.origin is self:
            return Text("\n".join(said(source.step["action"]) for source in (*self.earlier, self)))
        return Text(said(self.origin.step["action"]))

    @cached_property
    def purpose(self) -> Purpose:
        return purpose(self.origin.step)

    @cached_property
    def found_nothing(self) -> bool:
        step = self.origin.step
        return not step["ok"] or (self.purpose != "write" and is_miss(step))

    @property
    def is_data(self) -> bool:
        """Whether the whole observation is something that a tool found."""
        own = self.purpose in ("write", "echo", "calculate")
        return not (own or self.found_nothing or "sub" in self.origin.step)

    @cached_property
    def computes(self) -> bool:
        """Whether the step made one number out of several."""
        gives_a_number = self.purpose == "calculate" or regex(r"\s*-?[\d.,]+\s*$").match(self.text.raw)
        operands = regex(r"\d[\d.]*").findall(self.args.raw)
        return bool(gives_a_number) and len(operands) > 1 and self.purpose not in ("echo", "write")

    @cached_property
    def written_lines(self) -> list[str]:
        lines = self.args.folded.splitlines() if self.purpose == "write" else []
        return [line.strip() for line in lines if line.strip()]

    def was_given(self, claim: Claim) -> bool:
        """Whether the model itself put the claim in this call."""
        return any(locate(claim, self.args, exactly=not claim.quantity))

    def is_subject(self, claim: Claim) -> bool:
        """Whether the claim names what the call was about: a path, a command, a key."""
        if claim.quantity and (condition := regex(r"(?s)\bselect\b.*?\bwhere\b(.*)").match(self.args.folded)):
            return any(locate(claim, Text(condition[1]), exactly=True))
        if claim.quantity:
            keys = r"(?i)id$|year|month|day|line|page|limit|offset|port|number"
            values = (value for key, value in leaves(self.step["action"]["args"]) if regex(keys).search(key))
            return any(any(locate(claim, Text(value), exactly=True)) for value in values)
        return self.purpose not in ("echo", "write") and self.was_given(claim)

    def echoes(self, claim: Claim, span: Span) -> bool:
        """Whether this occurrence is the model's own, from this call or from something that it wrote."""
        start, end = self.text.line(span)
        line = self.text.folded[start:end].strip()
        if self.was_given(claim) and not self._retrieved(claim, line, self.text.folded[start : span[0]]):
            return True
        return self._reads_back(claim, line)

    def _retrieved(self, claim: Claim, line: str, before: str) -> bool:
        """A search that finds what it looked for is no echo: the line comes from the data."""
        if self.found_nothing or self.purpose in ("write", "echo") or regex(_ECHO_FRAME).search(before):
            return False
        if self.purpose == "calculate":
            # 391 in "391 * 1" is an echo, and so is an operand that is printed beside the result.
            return False
        action = self.origin.step["action"]
        added = len(terms(line) - terms(self.args.raw))
        if (line_of_shell := command_of(action)) is not None:
            printed = (
                c
                for c in split_commands(line_of_shell)
                if c.program in ("echo", "printf") or "-c" in c.words or "-e" in c.words
            )
            return not any(
                any(locate(claim, Text(" ".join(c.words)))) for c in printed if c.program != "grep"
            )
        if select := regex(r"(?s)\bselect\b(.*?)(?:\bfrom\b|$)").search(self.args.folded):
            return not any(locate(claim, Text(select[1])))
        if "grep" in tool_words(action["tool"]):
            return True
        if self.purpose == "read":
            return added >= (2 if claim.quantity else 1)
        return added >= _OWN_WORDS and not claim.quantity

    def _reads_back(self, claim: Claim, line: str) -> bool:
        content = regex(r"^(?:\S+:\d+[:-]|\d+\t)\s*").sub("", line)
        for source in self.origin.earlier:
            if source.written_lines and source.step["ok"] and source.was_given(claim):
                target = fold(next(iter(leaves(source.step["action"]["args"])), ("", ""))[1])
                if claim.kind == "path" and source.purpose == "write" and fold(claim.text) in target:
                    continue  # a file that the model made does exist
                for written in source.written_lines:
                    if (written in line or content in written) and any(locate(claim, Text(written))):
                        return True
        return False
