"""The zip of XML parts that an Office or OpenDocument file is.

Names lose their namespaces, which are all that Strict Open XML changes for a reader.
"""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring

from ...base import ToolFailure
from ...builtin import MissingExtra
from .table import TooLarge

MAX_UNPACKED_BYTES = 256_000_000
OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapping of an encrypted xlsx or docx file


class Locked(Exception):
    """The file needs a password."""


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Turns whatever goes wrong in a reader into a refusal with its cause."""
    try:
        yield
    except ImportError:
        raise MissingExtra(f"Reading {name}", "documents") from None
    except Locked:
        raise ToolFailure(
            f"{name} is locked with a password. Save a copy without one.", "permission"
        ) from None
    except TooLarge as error:
        raise ToolFailure(f"{name} is too large: {error}. Split it.") from None
    except ToolFailure:
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        raise ToolFailure(
            f"{name} cannot be read as {kind} ({error}). It may be damaged or in another format: "
            "save it again."
        ) from None


def check_unlocked(data: bytes) -> None:
    if data.startswith(OLD_OFFICE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise Locked


class Package:
    def __init__(self, data: bytes) -> None:
        check_unlocked(data)
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        members = self._zip.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise TooLarge(f"it unpacks to over {MAX_UNPACKED_BYTES // 1_000_000} MB")
        self.parts = {member.filename.replace("\\", "/").lower(): member for member in members}

    def open(self, part: str) -> IO[bytes]:
        return self._zip.open(self.parts[part.lower()])

    def xml(self, part: str) -> Element:
        with self.open(part) as file:
            return without_namespaces(fromstring(file.read()))

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind, such as "styles", that `part` refers to, by their ids."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        found = {}
        for link in self.xml(listing) if listing.lower() in self.parts else ():
            target = posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target", ""))))[1:]
            if link.get("Type", "").endswith(f"/{kind}") and target.lower() in self.parts:
                found[link.get("Id", "")] = target
        return found

    def related_xml(self, part: str, kind: str) -> list[Element]:
        return [self.xml(target) for target in self.related(part, kind).values()]

    def main_part(self) -> str:
        for part in self.related("", "officeDocument").values():
            return part
        raise ValueError("it holds no document")


def without_namespaces(root: Element) -> Element:
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.keys():
            element.attrib = {_local(name): value for name, value in element.items()}
    return root


def _local(name: str) -> str:
    """A relationship's id becomes `link`, since its element may have an id of its own."""
    return "link" if name.endswith("relationships}id") else name.rpartition("}")[2]


def value_of(element: Element | None, path: str, default: str = "") -> str:
    """The `val` of a child, in which Office keeps nearly every setting."""
    child = None if element is None else element.find(path)
    return default if child is None else child.get("val", "true")


def is_on(value: str | None) -> bool:
    return value in ("1", "true", "on")
