"""Shortens text and says so."""


def excerpt(text: str, limit: int, how_to_read_on: str = "") -> str:
    """The start and the end, in at most `limit` characters. `{offset}` in the advice is the cut's start."""
    if len(text) <= limit:
        return text

    def note(head: int, tail: int) -> str:
        advice = "; " + how_to_read_on.replace("{offset}", str(head)) if how_to_read_on else ""
        return f"\n[cut: {len(text) - head - tail} of {len(text)} characters left out{advice}]\n"

    room = max(limit - len(note(limit, 0)) - 1, 0)
    head, tail = room - room // 3, room // 3
    # A value cut in the middle would read as another value.
    while head > room // 2 and _inside_a_word(text, head):
        head -= 1
    while tail > room // 6 and _inside_a_word(text, len(text) - tail):
        tail -= 1
    return text[:head] + note(head, tail) + text[len(text) - tail :]


def one_line(text: str, limit: int) -> str:
    flat = " ".join(text[: limit * 4].split())
    return flat if len(flat) <= limit and len(text) <= limit * 4 else flat[: limit - 1] + "…"


def _inside_a_word(text: str, cut: int) -> bool:
    pair = text[cut - 1 : cut + 1]
    return pair.isascii() and pair.isalnum()
