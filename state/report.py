"""A run's report, validated and rendered as plain text."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from .records import Status

_SIMPLE_CHARS = 160
_SIMPLE_QUOTES = 3
_NOTE_LABEL = r"^(?:Assumption|Missing|假设|缺少)[:：] *"
_WORDS = {
    "en": {
        "conclusion": "Conclusion",
        "evidence": "Evidence",
        "gaps": "Gaps",
        "assumptions": "Assumptions",
        "settings": "Settings",
        "notices": "Notes",
        "backed": "backed",
        "unbacked": "unbacked",
        "direct": "no tool used",
        "stopped": "stopped",
        "step": "step {}",
        "turn": "turn {}, ",
        "colon": ": ",
        "aside": " ({})",
        "quote": '"{}"',
    },
    "zh": {
        "conclusion": "结论",
        "evidence": "证据",
        "gaps": "缺口",
        "assumptions": "假设",
        "settings": "设置",
        "notices": "提示",
        "backed": "有证据",
        "unbacked": "证据不足",
        "direct": "未使用工具",
        "stopped": "已中止",
        "step": "第 {} 步",
        "turn": "第 {} 轮",
        "colon": "：",
        "aside": "（{}）",
        "quote": "“{}”",
        "max_steps": "达到步数上限",
        "no_progress": "没有进展",
        "bad_replies": "模型回复无法使用",
        "timeout": "超时",
        "budget": "预算用尽",
        "red_line": "触及红线",
    },
}


class Quote(BaseModel):
    """One claim of the answer, and the literal part of an observation that backs it."""

    claim: str
    step: int
    quote: str
    turn: int | None = None
    via: list[int] = Field(default_factory=list)


class Spent(BaseModel):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Report(BaseModel):
    """`Report.model_validate(out["report"]).render()` is the text that the terminal prints."""

    model_config = ConfigDict(extra="allow")

    status: Status
    stop_reason: str = "answered"
    answer: str
    evidence: list[Quote] = Field(default_factory=list)
    gaps: list[str] = Field(default_factory=list)
    assumptions: list[str] = Field(default_factory=list)
    usage: Spent = Field(default_factory=Spent)
    turn: int | None = None
    task: str | None = None
    language: str | None = None
    seconds: float | None = None
    settings: list[str] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)
    reflections: list[dict[str, Any]] = Field(default_factory=list)
    plan: list[dict[str, Any]] = Field(default_factory=list)

    def __str__(self) -> str:
        return self.render()

    def render(self) -> str:
        """Conclusion, evidence, gaps and assumptions; a single line when the answer is simple."""
        words = _WORDS["zh" if self._is_chinese() else "en"]
        answer = self._conclusion()
        quotes = self._grouped_quotes(words)
        lists = {
            "gaps": self.gaps,
            "assumptions": self.assumptions,
            "settings": self.settings,
            "notices": self.notices,
        }
        if not any(lists.values()):
            if self.status == "direct":
                return answer
            short = "\n" not in answer and len(answer) <= _SIMPLE_CHARS
            if self.status == "backed" and short and len(quotes) <= _SIMPLE_QUOTES:
                return f"{answer}  [{'; '.join(quotes) or words['backed']}]"
        lists = {"evidence": [f"{', '.join(claims)} <- {quote}" for quote, claims in quotes.items()], **lists}
        heading = words["conclusion"] + words["aside"].format(self._verdict(words)) + words["colon"]
        lines = [heading.rstrip(), answer] if "\n" in answer else [heading + answer]
        for name, items in lists.items():
            if items:
                lines.append(words[name] + words["colon"].rstrip())
                lines += ["  - " + "\n    ".join(item.strip().splitlines()) for item in items]
        return "\n".join(lines)

    def _conclusion(self) -> str:
        """The answer, less the lines that the sections below it repeat."""
        listed = {re.sub(_NOTE_LABEL, "", item) for item in (*self.assumptions, *self.gaps)}
        lines = [
            line
            for line in self.answer.splitlines()
            if not (re.match(_NOTE_LABEL, line) and re.sub(_NOTE_LABEL, "", line).strip() in listed)
        ]
        return "\n".join(lines).strip() or self.answer.strip()

    def _is_chinese(self) -> bool:
        if self.language:
            return self.language.lower().startswith("zh")
        return len(re.findall("[\u4e00-\u9fff]", self.answer)) > len(re.findall("[A-Za-z]+", self.answer))

    def _verdict(self, words: dict[str, str]) -> str:
        if self.status != "stopped":
            return words[self.status]
        reason = words.get(self.stop_reason, self.stop_reason.replace("_", " "))
        return words["stopped"] + words["colon"] + reason

    def _grouped_quotes(self, words: dict[str, str]) -> dict[str, list[str]]:
        """Each distinct quote, with its step, and the claims that it backs."""
        grouped: dict[str, list[str]] = {}
        for item in self.evidence:
            turn = "" if item.turn is None else words["turn"].format(item.turn)
            step = words["step"].format(".".join(map(str, [item.step, *item.via])))
            quote = words["quote"].format(" ".join(item.quote.split()))
            grouped.setdefault(turn + step + words["colon"] + quote, []).append(" ".join(item.claim.split()))
        return grouped
