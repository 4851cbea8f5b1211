"""Finding installed fonts for a chart's text. Matplotlib's own has no Chinese."""

from contextlib import suppress

from ...base import ToolFailure

# Of Linux, macOS and Windows. Simplified Chinese comes first: the same character has other shapes elsewhere.
_PREFERRED = ("DejaVu Sans", "Noto Sans CJK SC", "PingFang SC", "Hiragino Sans GB", "Microsoft YaHei")


def families_for(text: str) -> list[str]:
    """Families that between them have every character. A label is never drawn as empty boxes."""
    from matplotlib import font_manager

    manager = font_manager.fontManager
    families, missing = _cover(text)
    if missing:  # a font may have been installed since matplotlib made its list
        for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
            with suppress(OSError, RuntimeError, NotImplementedError):
                manager.addfont(path)
        families, missing = _cover(text)
    if missing:
        raise ToolFailure(
            f"No font on this machine has {' '.join(sorted(missing)[:5])}. Leave those characters out, or "
            "install a font that has them (for Chinese on Debian or Ubuntu: apt install fonts-noto-cjk)."
        )
    return families


def _cover(text: str) -> tuple[list[str], set[str]]:
    from matplotlib import font_manager

    installed = {font.name for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name}
    others = sorted(installed - set(_PREFERRED), key=lambda name: ("Sans" not in name, name))
    families, missing = [_PREFERRED[0]], {char for char in text if char.isprintable() and char != " "}
    for name in [name for name in _PREFERRED if name in installed] + others:
        if not missing:
            break
        with suppress(OSError, RuntimeError, ValueError):
            path = font_manager.findfont(
                font_manager.FontProperties(family=[name]), fallback_to_default=False
            )
            font = font_manager.get_font(path)
            found = {char for char in missing if font.get_char_index(ord(char))}
            if found:
                families.append(name)
                missing -= found
    return families, missing
