"""Whether a command runs unasked, needs approval or is refused."""

import glob
import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from ...rules.secrets.placeholders import PLACEHOLDER
from ...rules.shell import operands
from ...rules.shell.policy import is_read_only, plain_commands, programs, red_line, with_values
from ...state.records import Effect
from ..base import Review, ToolFailure
from ..context import current_secrets
from ..undo import uncopied
from ..workspace import Workspace, for_system
from .jobs import JOB_COMMAND
from .mounts import inside
from .protected import find_protected
from .sandbox import sandbox_problem
from .toolchains import environment
from .view import settings_files, without_secrets

_LISTED = 3
_LONGEST_PATH = 500


@dataclass(frozen=True)
class Verdict:
    review: Review
    may_destroy: bool = False  # what undo has no copy of is writable too


def judge(command: str, workspace: Workspace, *, ask: bool, background: bool, unsandboxed: bool) -> Verdict:
    if not command.strip():
        return Verdict(Review("deny", "The command is empty. Give a bash command to run."))
    if JOB_COMMAND.fullmatch(command):
        return Verdict(Review(preview=command, effect="idempotent"))
    if why := red_line(command):
        reason = f"Refused: this command crosses a red line, because {why}. No approval or flag allows it."
        return Verdict(Review("deny", reason, command, red_line=True))
    try:
        uses_secret = with_secrets(command) != command
    except ToolFailure as refusal:
        return Verdict(Review("deny", str(refusal), command))
    is_genuine = not _runs_workspace_program(command, workspace)
    reads = is_genuine and is_read_only(command) and not background
    if workspace.read_only and not reads:
        reason = "Refused: the workspace is read-only, and this command may change it."
        return Verdict(Review("deny", reason, command))

    only_moves = is_genuine and _only_moves(command, workspace)
    losses = [] if reads or only_moves else _losses(command, workspace, ask)
    doubts = list(losses)
    if ask or (not reads and _copies_secrets(command, workspace)):
        doubts.append("It can read the secrets in .env files.")
    if uses_secret and (workspace.allow_network or not workspace.yes):
        doubts.append("It is given the secret that its placeholder stands for.")
    review = _review(workspace, doubts, reads, unsandboxed)
    effect: Effect | None = "read_only" if reads else None
    # An approval does not cover a loss that has come up since.
    review = replace(review, preview=command, effect=effect, basis=" ".join(losses))
    return Verdict(review, may_destroy=bool(losses) or only_moves)


def _review(workspace: Workspace, doubts: list[str], reads: bool, unsandboxed: bool) -> Review:
    """A doubt asks even with `yes`, and no standing approval answers it."""
    problem = sandbox_problem()
    if problem:
        where = "It runs with no sandbox."
    elif workspace.allow_network and not reads:
        where = "It runs in the sandbox, with the network."
    else:
        where = "It runs in the sandbox."
    if doubts:
        return Review("ask", " ".join([*doubts, where]))
    if problem and not unsandboxed:
        reason = f"There is no sandbox, so every command needs approval. {problem}"
        return Review("ask", reason, routine="command")
    if reads or workspace.yes:
        return Review()
    return Review("ask", f"This command may change files. {where}", routine="command")


def with_secrets(command: str) -> str:
    """The command with the real value of each placeholder."""
    secrets = current_secrets()
    try:
        values = {mark: secrets.value_of(mark) for mark in re.findall(PLACEHOLDER, command)}
    except ValueError as unknown:
        if is_read_only(command):  # a search for the placeholder's own text
            return command
        raise ToolFailure(f"Refused: {unknown}", "refused") from None
    try:
        return with_values(command, values)
    except ValueError as mark:
        raise ToolFailure(
            f"Refused: the value of {mark} has characters that bash would read as code. Put the placeholder "
            f"alone in single quotes, as in VALUE='{mark}', and use \"$VALUE\".",
            "refused",
        ) from None


def expanded(word: str, workspace: Workspace) -> list[Path]:
    """The paths that bash would make of a word."""
    if "\0" in word or len(word) > _LONGEST_PATH:  # such as a program given to `python -c`
        return []
    word = os.path.expanduser(for_system(word))
    matches = glob.glob(word, root_dir=workspace.root) if glob.has_magic(word) else []
    return [workspace.root / match for match in matches or [word]]


def listed(paths: list[Path], workspace: Workspace) -> str:
    names = ", ".join(map(workspace.display, paths[:_LISTED])).replace("\n", "\\n")
    return f"{names} and {len(paths) - _LISTED} more" if len(paths) > _LISTED else names


def _losses(command: str, workspace: Workspace, ask: bool) -> list[str]:
    """What the command could destroy for good, as sentences."""
    files, trees = set(), set()
    for word, whole in operands.destroyed(command):
        for path in filter(os.path.lexists, expanded(word, workspace)):
            if whole:  # removing a link leaves its target alone
                trees.add(Path(os.path.normpath(path.parent.resolve() / path.name)))
            else:
                files.add(Path(os.path.realpath(path)))
    files = {path for path in files if path.is_file()}
    at_risk = uncopied(workspace) if files or trees or ask else []
    lost = [path for path in at_risk if ask or path in files or not trees.isdisjoint((path, *path.parents))]
    losses = []
    if workspace.allow_git or workspace.allow_protected or sandbox_problem():
        if trees:
            histories = [path for path in find_protected(workspace).values() if path.name == ".git"]
            lost += [path for path in histories if _loses_history(path, trees)]
        if operands.discards_history(command):
            losses.append("It discards git history, which undo cannot bring back.")
    if lost:
        losses.append(f"It could destroy {listed(sorted(lost), workspace)}, of which undo can keep no copy.")
    return losses


def _loses_history(folder: Path, trees: set[Path]) -> bool:
    return any(
        folder.is_relative_to(tree) or (folder in tree.parents and tree.suffix != ".lock") for tree in trees
    )


def _only_moves(command: str, workspace: Workspace) -> bool:
    """Moves within the workspace that replace nothing need no copy: undo moves the files back."""
    moves = operands.moves(command) if plain_commands(command) else []
    taken: list[Path] = []
    for words, named_goal in moves:
        sources = [path for word in words for path in expanded(word, workspace)]
        goals = expanded(named_goal, workspace)
        if len(goals) != 1 or not sources or not all(map(os.path.lexists, sources)):
            return False
        goal = Path(os.path.realpath(goals[0]))
        taken += [goal / source.name for source in sources]
        if not (os.path.isdir(goal) or named_goal.endswith("/") or len(sources) > 1):
            taken.append(goal)
    is_free = all(inside(path, [workspace.root]) and not os.path.lexists(path) for path in taken)
    return bool(moves) and is_free and len(set(taken)) == len(taken)


def _copies_secrets(command: str, workspace: Workspace) -> bool:
    """Unasked, it would load or copy the placeholders, as if they were the values."""
    if workspace.allow_protected or sandbox_problem():
        return False
    paths = [path for word in operands.copied(command) for path in expanded(word, workspace)]
    named = [path for path in paths if inside(Path(os.path.realpath(path)), workspace.roots)]
    return any(
        without_secrets(file, current_secrets())
        for file in settings_files(filter(workspace.is_protected, named))
    )


def _runs_workspace_program(command: str, workspace: Workspace) -> bool:
    """A folder can bring an `ls` of its own, in its virtual environment."""
    path = environment(workspace)["PATH"]
    found = filter(None, (shutil.which(name, path=path) for name in programs(command)))
    return any(inside(Path(program), workspace.roots) for program in found)
