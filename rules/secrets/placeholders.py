"""Writes placeholders, and matches those in an edited text to the secrets that they stand for."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from .shapes import Span, pattern

PLACEHOLDER = r"\[REDACTED:[a-z_]{1,30}\]"


def placeholder(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def masked(text: str, spans: list[Span]) -> str:
    pieces, done = [], 0
    for start, end, kind in spans:
        pieces += [text[done:start], placeholder(kind), *pattern(r"\r\n?|\n").findall(text, start, end)]
        done = end
    return "".join([*pieces, text[done:]])


@dataclass(frozen=True)
class _Slot:
    """One placeholder in a text."""

    mark: str
    start: int
    line: int
    label: str  # the words before it on its line


def put_back(new_text: str, original: str, find: Callable[[str, bool], list[Span]]) -> str:
    spans = find(original, False)
    if not set(pattern(PLACEHOLDER).findall(new_text)).isdisjoint(
        map(placeholder, ("email", "phone", "id_number", "card_number", "address"))
    ) and not set(pattern(PLACEHOLDER).findall(new_text)) <= set(
        pattern(PLACEHOLDER).findall(masked(original, spans))
    ):
        spans = find(original, True)
    view = masked(original, spans)
    if new_text == view:
        return original
    meaning = dict(zip(_slots(view), _values(original, spans), strict=True))
    slots = _slots(new_text)
    sources = _match(slots, meaning, new_text, view)
    text, placed = _fill(new_text, [(slot, meaning[sources[slot]]) for slot in slots])
    hidden = bytearray(len(text))
    for start, end, _ in find(text, True):
        hidden[start:end] = b"\1" * (end - start)
    for slot, start, end in placed:
        if 0 in hidden[start:end]:
            raise ValueError(
                f"Line {slot.line + 1} moves {slot.mark} to where its value would no longer be hidden. "
                "Keep the name and the quotes around it."
            )
    return text


def _slots(text: str) -> list[_Slot]:
    slots, line, done = [], 0, 0
    for found in pattern(PLACEHOLDER).finditer(text):
        between = text[done : found.start()]
        line += between.count("\n")
        words = pattern(r"\w+").findall(between.rpartition("\n")[2])
        slots.append(_Slot(found[0], found.start(), line, " ".join(words)))
        done = found.end()
    return slots


def _values(original: str, spans: list[Span]) -> list[str]:
    """What each placeholder of the view stands for. One that was in the original stands for itself."""
    values, done = [], 0
    for start, end, _ in spans:
        values += [*pattern(PLACEHOLDER).findall(original, done, start), original[start:end]]
        done = end
    return values + pattern(PLACEHOLDER).findall(original, done)


def _match(slots: list[_Slot], meaning: dict[_Slot, str], new_text: str, view: str) -> dict[_Slot, _Slot]:
    sources: dict[_Slot, _Slot] = {}
    known, unlabelled = _by_label(list(meaning)), []
    landmarks = _Landmarks(new_text, view)
    for name, group in _by_label(slots).items():
        if not (candidates := known.pop(name, None)):
            unlabelled += group
        elif len({meaning[candidate] for candidate in candidates}) == 1:
            sources |= dict.fromkeys(group, candidates[0])
        else:
            sources |= landmarks.match(group, candidates)
    for slot in unlabelled:
        same_kind = [old for old in meaning if old.mark == slot.mark]
        spare = [old for old in same_kind if (old.mark, old.label) in known]
        renamed = [old for old in spare if meaning[old] != old.mark]
        rivals = [other for other in unlabelled if other.mark == slot.mark]
        if same_kind and all(meaning[old] == old.mark for old in same_kind):
            sources[slot] = same_kind[0]
        elif len(renamed) == len(rivals) == 1:
            sources[slot] = renamed[0]
        else:
            raise _unclear(slot)
    return sources


def _by_label(slots: list[_Slot]) -> dict[tuple[str, str], list[_Slot]]:
    groups = defaultdict(list)
    for slot in slots:
        groups[slot.mark, slot.label].append(slot)
    return groups


class _Landmarks:
    """Tells equal lines apart, such as a password in two sections, by the unique lines above them."""

    def __init__(self, new_text: str, view: str) -> None:
        self.new, self.old = ([line.strip() for line in text.split("\n")] for text in (new_text, view))
        self.new_counts, counts = Counter(self.new), Counter(self.old)
        self.unique = {line: n for n, line in enumerate(self.old) if line and counts[line] == 1}

    def match(self, group: list[_Slot], candidates: list[_Slot]) -> dict[_Slot, _Slot]:
        sources: dict[_Slot, _Slot] = {}
        for slot in group:
            above = [n for n in range(slot.line + 1) if self._is_landmark(self.new[n])]
            new_from, old_from = (above[-1], self.unique[self.new[above[-1]]]) if above else (0, 0)
            rank = [other for other in group if other.line >= new_from].index(slot)
            below = [candidate for candidate in candidates if candidate.line >= old_from]
            if rank >= len(below) or below[rank] in sources.values():
                raise _unclear(slot)
            source = sources[slot] = below[rank]
            if (
                len(group) != len(candidates)
                and self.old[old_from : source.line] != self.new[new_from : slot.line]
            ):
                raise _unclear(slot)
        if list(sources.values()) != candidates:
            self._check_moves(sources, candidates)
        return sources

    def _is_landmark(self, line: str) -> bool:
        return line in self.unique and self.new_counts[line] == 1

    def _check_moves(self, sources: dict[_Slot, _Slot], candidates: list[_Slot]) -> None:
        """A secret that moved must have taken its section along, not just one line of it."""
        for slot, source in sources.items():
            old_from = max((old.line + 1 for old in candidates if old.line < source.line), default=0)
            new_from = max((new.line + 1 for new in sources if new.line < slot.line), default=0)
            section = set(self.old[old_from : source.line])
            strangers = [
                line
                for line in self.new[new_from : slot.line]
                if self._is_landmark(line) and line not in section
            ]
            if any(line.startswith("[") or line.endswith((":", "{")) for line in strangers[-1:]):
                raise _unclear(slot)


def _fill(text: str, values: list[tuple[_Slot, str]]) -> tuple[str, list[tuple[_Slot, int, int]]]:
    """The text with the values in, and where each secret now lies."""
    pieces, placed, done, length = [], [], 0, 0
    for slot, value in values:
        pieces += [text[done : slot.start], value]
        length += slot.start - done + len(value)
        if value != slot.mark:
            placed.append((slot, length - len(value), length))
        done = slot.start + len(slot.mark)
        if lines := value.count("\n"):
            # The blank lines that kept the view's line numbers go; if fewer are left, one ends the line.
            padding = pattern(rf"(?:\r?\n){{{lines}}}|(?:\r?\n)*(?=\r\n|(?<!\r)\n)").match(text, done)
            done = padding.end() if padding else done
    return "".join([*pieces, text[done:]]), placed


def _unclear(slot: _Slot) -> ValueError:
    return ValueError(
        f"Line {slot.line + 1} has {slot.mark}, and it is not clear which hidden value of this file it "
        "stands for. Change only the other lines, with edit_file, or ask the user to fill the value in."
    )
