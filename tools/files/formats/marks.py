"""Plain text for the formatting that changes a meaning: $25¹ is not $251, and ~~30~~45 is not 3045."""

_PLAIN = "0123456789+-−=()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_HARMLESS = ("st", "nd", "rd", "th", "®", "™", "*", "†")


def marked(text: str, *, position: str | None = None, struck: bool = False) -> str:
    """`position` is "superscript" or "subscript"; any other is the baseline."""
    core = text.strip()
    if not core:
        return text
    shown = core
    if position in ("superscript", "subscript") and core not in _HARMLESS:
        sign, small = ("^", _RAISED) if position == "superscript" else ("_", _LOWERED)
        if not core.strip(_PLAIN):
            shown = core.translate(small)
        elif not core.startswith("["):
            shown = f"{sign}({core})"
    return text.replace(core, f"~~{shown}~~" if struck else shown, 1)


def joined(pieces: list[str]) -> str:
    """Programs cut a struck phrase into runs at any point."""
    kept: list[str] = []
    for piece in filter(None, pieces):
        if kept and kept[-1].endswith("~~") and piece.startswith("~~"):
            kept[-1], piece = kept[-1][:-2], piece[2:]
        kept.append(piece)
    return "".join(kept)
