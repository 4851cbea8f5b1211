"""The one place where bytes of unknown origin become text."""

from dataclasses import dataclass

# What programs save today. With the DOS, Mac and mainframe sets too, more short files are misread.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5hkscs", "cp932", "euc-jp", "cp949", "cp874"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
)


@dataclass(frozen=True)
class Decoded:
    text: str  # without a byte order mark, and with its line endings as they were
    encoding: str | None  # None where the bytes look like no text; they are then read as UTF-8
    confidence: float  # from 0 to 1

    @property
    def is_binary(self) -> bool:
        return self.encoding is None and "\0" in self.text


def decode(data: bytes) -> Decoded:
    """Never raises: a byte that cannot be read becomes U+FFFD."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    return Decoded(
        data.decode(found["encoding"] or "utf-8", errors="replace"), found["encoding"], found["confidence"]
    )
