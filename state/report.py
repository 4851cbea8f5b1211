"""A run's report, validated and rendered as plain text."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from .records import ClaimKind, Status

_SIMPLE_CHARS = 160
_SIMPLE_QUOTES = 3
_MOST_QUOTES = 40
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
        "more": "and {} more that hold",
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
        "more": "另有 {} 条成立",
        "observed": "已观察",
        "derived": "已推算",
        "given": "用户给出",
        "own": "模型自述",
        "unfound": "无来源",
        "contradicted": "与事实不符",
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


class ClassedClaim(BaseModel):
    """One occurrence of a claim in the answer, its kind, and the quote or formula that it rests on."""

    text: str
    kind: ClaimKind
    step: int | None = None
    quote: str = ""
    formula: str = ""
    span: list[int] | None = None
    at: int | None = None
    turn: int | None = None
    via: list[int] = Field(default_factory=list)


class Spent(BaseModel):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0


class Report(BaseModel):
    """`Report.model_validate(out["report"]).render()` is the text that the terminal prints."""

    model_config = ConfigDict(extra="allow")

    status: Status
    stop_reason: str = "answered"
    answer: str
    evidence: list[Quote] = Field(default_factory=list)
    claims: list[ClassedClaim] = Field(default_factory=list)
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
    corrections: list[dict[str, Any]] = Field(default_factory=list)
    plan: list[dict[str, Any]] = Field(default_factory=list)

    def __str__(self) -> str:
        return self.render()

    def render(self) -> str:
        """Conclusion, evidence, gaps and assumptions; a single line when the answer is simple."""
        answer, words = self.conclusion(), self._words()
        if (brief := self._in_brief()) is not None:
            return f"{answer}  {brief}" if brief else answer
        heading = words["conclusion"] + words["aside"].format(self._verdict(words)) + words["colon"]
        lines = [heading.rstrip(), answer] if "\n" in answer else [heading + answer]
        return "\n".join([*lines, *self._sections()])

    def basis(self) -> str:
        """All that `render` says beside the answer. Empty for a direct answer with nothing to add."""
        if (brief := self._in_brief()) is not None:
            return brief
        words = self._words()
        return "\n".join([words["conclusion"] + words["colon"] + self._verdict(words), *self._sections()])

    def conclusion(self) -> str:
        """The answer, less the lines that the sections below it repeat."""
        listed = {re.sub(_NOTE_LABEL, "", item) for item in (*self.assumptions, *self.gaps)}
        lines = [
            line
            for line in self.answer.splitlines()
            if not (re.match(_NOTE_LABEL, line) and re.sub(_NOTE_LABEL, "", line).strip() in listed)
        ]
        return "\n".join(lines).strip() or self.answer.strip()

    def _words(self) -> dict[str, str]:
        if self.language:
            return _WORDS["zh" if self.language.lower().startswith("zh") else "en"]
        is_chinese = len(re.findall("[\u4e00-\u9fff]", self.answer)) > len(
            re.findall("[A-Za-z]+", self.answer)
        )
        return _WORDS["zh" if is_chinese else "en"]

    def _in_brief(self) -> str | None:
        """The evidence of a simple answer, to follow it on one line. None if the answer is not simple."""
        if self.gaps or self.assumptions or self.settings or self.notices:
            return None
        if self.status == "direct":
            return ""
        answer, words = self.conclusion(), self._words()
        groups = [(kind, ground) for kind, ground in self._grouped_claims() if kind != "given"]
        is_short = "\n" not in answer and len(answer) <= _SIMPLE_CHARS and len(groups) <= _SIMPLE_QUOTES
        if self.status != "backed" or not is_short or not all(ground for _, ground in groups):
            return None
        kinds = ", ".join(dict.fromkeys(words.get(kind, kind) for kind, _ in groups if kind))
        grounds = "; ".join(ground for _, ground in groups) or words["backed"]
        return f"[{grounds}]" + (words["aside"].format(kinds) if kinds else "")

    def _sections(self) -> list[str]:
        words = self._words()
        sections = {
            "evidence": self._claim_lines(),
            "gaps": self.gaps,
            "assumptions": self.assumptions,
            "settings": self.settings,
            "notices": self.notices,
        }
        lines = []
        for name, items in sections.items():
            if items:
                lines.append(words[name] + words["colon"].rstrip())
                lines += ["  - " + "\n    ".join(item.strip().splitlines()) for item in items]
        return lines

    def _claim_lines(self) -> list[str]:
        words = self._words()
        lines, sound = [], 0
        for (kind, ground), texts in self._grouped_claims().items():
            sound += kind == "observed"
            if kind != "observed" or sound <= _MOST_QUOTES:
                line = ", ".join(texts) + (f" <- {ground}" if ground else "")
                lines.append(line + (words["aside"].format(words.get(kind, kind)) if kind else ""))
        if sound > _MOST_QUOTES:
            lines.append(words["more"].format(sound - _MOST_QUOTES))
        return lines

    def _verdict(self, words: dict[str, str]) -> str:
        if self.status != "stopped":
            return words[self.status]
        reason = words.get(self.stop_reason, self.stop_reason.replace("_", " "))
        return words["stopped"] + words["colon"] + reason

    def _grouped_claims(self) -> dict[tuple[str, str], list[str]]:
        """The claims of each kind that rest on the same thing. Evidence that is no claim has no kind."""
        words = self._words()
        rows = [
            (claim.kind, claim.formula or self._quoted(claim, words), claim.text) for claim in self.claims
        ]
        listed = {(claim.text, claim.step) for claim in self.claims}
        others = [item for item in self.evidence if (item.claim, item.step) not in listed]
        grouped: dict[tuple[str, str], list[str]] = {}
        for kind, ground, text in [*rows, *(("", self._quoted(item, words), item.claim) for item in others)]:
            grouped.setdefault((kind, ground), []).append(" ".join(text.split()))
        return {key: list(dict.fromkeys(texts)) for key, texts in grouped.items()}

    def _quoted(self, item: Quote | ClassedClaim, words: dict[str, str]) -> str:
        if item.step is None:
            return ""
        turn = "" if item.turn is None else words["turn"].format(item.turn)
        step = words["step"].format(".".join(map(str, [item.step, *item.via])))
        return turn + step + words["colon"] + words["quote"].format(" ".join(item.quote.split()))
