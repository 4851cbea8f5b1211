"""Which files a text names, and which others are worth offering."""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from ....rules.relevance import name_terms, terms
from ....rules.text import fold

_EXTENSIONS = (
    "txt|md|rst|csv|tsv|jsonl?|ya?ml|toml|ini|cfg|conf|log|xml|html|py|sh|sql|pdf|docx|pptx|xlsx?|png|svg"
)
_NAME_START = r"(?:(?<![\w./:~-])|(?<=[a-z])(?=[\u3400-\u9fff]))"  # Chinese runs on from the name before
_FILE_NAME = re.compile(rf"{_NAME_START}[\w./~-]{{1,200}}?\.(?:{_EXTENSIONS})(?![A-Za-z0-9(])")
_DOT_FILE = re.compile(r"(?<!\S)\.(?:[a-z]{0,20}(?:ignore|rc|config|attributes)|env)(?![A-Za-z0-9/]|\.\w)")
_LEAST_LETTERS = 6  # in a shorter word, one more letter makes another word
_SHORT_NAME = 3  # a longer one after a space may still begin with a verb
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")


def is_table(path: str) -> bool:
    return path.lower().endswith(_TABLES)


def folders_of(files: Iterable[str]) -> set[PurePosixPath]:
    return {folder for path in files for folder in PurePosixPath(path).parents}


def named(text: str, files: Iterable[str]) -> list[list[str]]:
    """For each file that `text` names, in its order, the existing paths that it may mean."""
    text = fold(text)
    found: dict[int, dict[str, int]] = {}  # by where the name ends: each path, and how much of it is given
    for path in files:
        base = fold(path.rpartition("/")[2])
        if "." not in base or base not in text:
            continue
        for match in re.finditer(rf"(?<![a-z0-9_-]){re.escape(base)}(?![a-z0-9_]|\.\w)", text):
            if given := _given_part(fold(path), text[: match.end()]):
                found.setdefault(match.end(), {})[path] = given
    meanings = []
    for _, paths in sorted(found.items()):
        best = [path for path, given in paths.items() if given == max(paths.values())]
        meanings.append([path for path in best if len(path) == paths[path]] or best)
    return [paths for at, paths in enumerate(meanings) if paths not in meanings[:at]]


def unlisted(text: str, files: Collection[str]) -> list[str]:
    """What reads like a file's name and is none of `files`: a new, missing or ignored file."""
    names = dict.fromkeys([*_FILE_NAME.findall(text), *_DOT_FILE.findall(text)])
    listed = [path for paths in named(text, files) for path in paths]
    endings = {fold(path).rpartition(" ")[2] for path in listed if " " in path}
    others = [name for name in names if not (named(name, listed) or fold(name) in endings)]
    return [spelling for name in others for spelling in _spellings(name, text)]


def likeliest(task: str, files: Collection[str], limit: int) -> list[str]:
    """All of a few files. Of many, those whose names share most words with the task."""
    if len(files) <= limit:
        return list(files)
    wanted = terms(task)
    shared = {path: len(wanted & name_terms(path)) for path in files}
    return sorted(files, key=lambda path: -shared[path])[:limit]


def respelt(name: str, files: Iterable[str]) -> list[str]:
    """The files whose names differ from `name` only by extension, separators or one stray letter."""
    given = PurePosixPath(fold(name))
    there = [
        path for path in files if not given.parent.name or PurePosixPath(fold(path)).parent == given.parent
    ]
    return [path for path in there if _is_a_slip(given.stem, PurePosixPath(fold(path)).stem)]


def _is_a_slip(one: str, other: str) -> bool:
    mine, theirs = (re.findall(r"\d+|[^\W\d_]+", stem) for stem in (one, other))
    differing = [sorted(pair, key=len) for pair in zip(mine, theirs, strict=False) if pair[0] != pair[1]]
    return len(mine) == len(theirs) and all(_is_misspelt(*pair) for pair in differing)


def _is_misspelt(short: str, long: str) -> bool:
    """By a letter too many or, in a longer word, a wrong one."""
    fewer = [long[:at] + long[at + 1 :] for at in range(len(long))]
    if len(short) == len(long) > _LEAST_LETTERS + 1:
        return short.isalpha() and any(short[:at] + short[at + 1 :] in fewer for at in range(len(short)))
    return len(short) >= _LEAST_LETTERS and short.isalpha() and short in fewer


def _given_part(path: str, before: str) -> int:
    """How much of the end of `path` is written at the end of `before`. Nothing, under another folder."""
    parts = path.split("/")
    given = next(tail for at in range(len(parts)) if before.endswith(tail := "/".join(parts[at:])))
    rest = before.removesuffix(given).removesuffix("./")
    return 0 if rest.endswith("/") else len(given)


def in_named_folders(name: str, text: str, files: Iterable[str]) -> list[str]:
    """Where a new file may belong, if its folder is named apart from it: "in notices, create a.txt"."""
    if "/" in name:
        return []
    folders = [folder for folder in folders_of(files) if folder.name]
    rest = fold(text.replace(name, " "))
    meant = [each for each in folders if re.search(rf"(?<![a-z]){re.escape(fold(each.name))}(?![a-z])", rest)]
    return [f"{folder}/{name}" for folder in sorted(meant)]


def _spellings(name: str, text: str) -> list[str]:
    """In Chinese, a file's name may start at any of the characters that run into it, unless it is set off."""
    is_quoted = any(quote + name in text for quote in "\"'`“「《")
    is_spaced = re.search(f"[一-鿿] {re.escape(name)}", text)
    if is_quoted or (is_spaced and name.rindex(".") <= _SHORT_NAME):
        return [name]
    return [name[at:] for at in range(name.rindex(".")) if at == 0 or not name[at - 1].isascii()] or [name]
