"""The chat's slash commands."""

import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from ...rules.excerpt import one_line
from ...state.errors import SettingsError
from ...tools.undo import diff, undoable_turns
from ..commands.approvals import print_rules, revoke
from ..commands.undo import take_back
from ..output import say, warn
from ..session import new_thread_id
from .conversation import Conversation

_LISTED_THREADS = 10
_KEYS = """\
Enter sends. Alt-Enter, or a \\ before Enter, starts a new line. A paste is one message.
Tab completes commands and @paths. Up and Ctrl-R recall earlier messages. Ctrl-C stops a turn."""
_COMMAND = re.compile(r"[/／]([A-Za-z?]*)(?:[ \t]+(.*))?")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@dataclass(frozen=True)
class SlashCommand:
    run: Callable[[Conversation, Sequence[str]], None]
    summary: str
    arguments: str = ""


def read_command(message: str) -> tuple[str, list[str]] | None:
    """The command's name and its words. A message may begin with a slash too, as a path does."""
    if message.strip() in ("exit", "quit", "/quit"):
        return "exit", []
    found = _COMMAND.fullmatch(message.rstrip())
    if not found:
        return None
    name, words = found[1].lower(), (found[2] or "").split()
    if name in ("", "?") and not words:
        return "help", []
    if name in COMMANDS:
        return name, words
    if os.path.lexists(f"/{found[1]}") or (words and not get_close_matches(name, COMMANDS, cutoff=0.7)):
        return None
    return name, words


def obey(chat: Conversation, name: str, words: Sequence[str]) -> None:
    as_message = "To send it as a message, put a space before it."
    if name not in COMMANDS:
        close = get_close_matches(name, COMMANDS, n=1)
        hint = f"Did you mean /{close[0]}?" if close else "/help lists them."
        raise SettingsError(f"There is no command /{name}. {hint} {as_message}")
    if words and not COMMANDS[name].arguments:
        raise SettingsError(f"/{name} takes nothing after it. {as_message}")
    COMMANDS[name].run(chat, words)


def _help(chat: Conversation, words: Sequence[str]) -> None:
    usages = {name: f"/{name} {command.arguments}" for name, command in COMMANDS.items()}
    width = max(map(len, usages.values()))
    for name, command in COMMANDS.items():
        say(f"{usages[name]:{width}}  {command.summary}")
    say(f"\n{_KEYS}")


def _undo(chat: Conversation, words: Sequence[str]) -> None:
    force = "--force" in words
    turn = _turn_named([word for word in words if word != "--force"], "undo")
    thread, home = chat.session.id, chat.session.settings.home
    turns = undoable_turns(thread, home)
    if not turns:
        raise SettingsError("There is nothing to undo.")
    if turn is None:
        turn = turns[-1]
    if turn not in turns:
        raise SettingsError(f"Turn {turn} has nothing to undo. These have: {', '.join(map(str, turns))}.")
    warn(f"Undoing turn {turn}.")
    chat.files_changed = True
    take_back(thread, home, turn=turn, force=force)


def _redo(chat: Conversation, words: Sequence[str]) -> None:
    take_back(chat.session.id, chat.session.settings.home, redo=True)
    chat.files_changed = True


def _diff(chat: Conversation, words: Sequence[str]) -> None:
    text = diff(chat.session.id, chat.session.settings.home, turn=_turn_named(words, "diff"))
    if not text:
        say("No file was changed.")
    elif chat.transcript.console.is_terminal:
        for line in text.removesuffix("\n").split("\n"):
            chat.transcript.text(line + "\n", _DIFF_STYLES.get(line[:1], "default"))
    else:
        say(text.removesuffix("\n"))


def _turn_named(words: Sequence[str], command: str) -> int | None:
    if not words:
        return None
    if len(words) > 1 or not words[0].isdecimal():
        raise SettingsError(f"/{command} takes the number of a turn, such as /{command} 2.")
    return int(words[0])


def _clear(chat: Conversation, words: Sequence[str]) -> None:
    chat.switch(new_thread_id())


def _model(chat: Conversation, words: Sequence[str]) -> None:
    session = chat.session
    if len(words) > 1:
        raise SettingsError("/model takes one name, such as /model gpt-5.")
    if words:
        session.configure(replace(session.options, model=words[0]))
    say(f"The model is {session.settings.model or 'the one that the endpoint serves'}.")


def _cost(chat: Conversation, words: Sequence[str]) -> None:
    summary = chat.session.archive.find(chat.session.id)
    records = chat.session.archive.records(summary) if summary else []
    reports = [record.report for record in records if record.report]
    if len(reports) > 1:
        say(f"Last turn: {_spent(reports[-1:])}")
    say(f"This thread: {_spent(reports)}")


def _spent(reports: Sequence[dict[str, Any]]) -> str:
    usages = [report["usage"] for report in reports]
    calls = sum(usage["model_calls"] for usage in usages)
    sent = sum(usage["input_tokens"] for usage in usages)
    cached = sum(usage.get("cached_tokens", 0) for usage in usages)
    received = sum(usage["output_tokens"] for usage in usages)
    seconds = sum(report.get("seconds", 0) for report in reports)
    return f"{calls} model calls, {sent:,} tokens in ({cached:,} cached), {received:,} out, {seconds:.1f} s"


def _resume(chat: Conversation, words: Sequence[str]) -> None:
    session = chat.session
    if words:
        summary = session.archive.get(" ".join(words))
        if not session.is_here(summary):
            cure = f"Open it with: react-loop --thread {summary.id}"
            raise SettingsError(f"Thread {summary.id} belongs to another folder. {cure}")
        chat.switch(summary.id)
    elif session.can_go_on():
        chat.go_on()
    else:
        others = [summary for summary in session.threads_here() if summary.id != session.id]
        warn("There is no unfinished turn to go on with.")
        if others:
            warn("/resume THREAD opens one of these:")
        for summary in others[:_LISTED_THREADS]:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.updated))
            warn(f"  {summary.id}  {when}  {one_line(summary.task, 60)}")


def _allow(chat: Conversation, words: Sequence[str]) -> None:
    _grant(chat, words, granted=True)


def _deny(chat: Conversation, words: Sequence[str]) -> None:
    _grant(chat, words, granted=False)


def _grant(chat: Conversation, words: Sequence[str], granted: bool) -> None:
    options = chat.session.options
    if not set(words) <= {"network", "git"}:
        raise SettingsError('The grants are "network" and "git", as in /allow network.')
    if "network" in words:
        options = replace(options, allow_network=granted)
    if "git" in words:
        options = replace(options, allow_git=granted)
    if words:
        chat.session.configure(options)
    network = "may" if options.allow_network else "may not"
    git = "may" if options.allow_git else "may not"
    say(f"Commands {network} use the network, and {git} write to .git.")


def _approvals(chat: Conversation, words: Sequence[str]) -> None:
    if not words:
        print_rules(chat.session.rules)
    elif words[0] == "revoke":
        revoke(chat.session.rules, words[1:])
    else:
        raise SettingsError("/approvals lists the rules, and /approvals revoke N ends one.")


def _exit(chat: Conversation, words: Sequence[str]) -> None:
    raise EOFError


COMMANDS = {
    "help": SlashCommand(_help, "list the commands and the keys"),
    "diff": SlashCommand(_diff, "show what this thread, or one turn, changed", "[TURN]"),
    "undo": SlashCommand(_undo, "restore the files that the last turn changed", "[TURN] [--force]"),
    "redo": SlashCommand(_redo, "take back the last undo"),
    "resume": SlashCommand(_resume, "go on with an unfinished turn, or open a thread", "[THREAD]"),
    "clear": SlashCommand(_clear, "start a new thread; this one stays stored"),
    "model": SlashCommand(_model, "show or change the model", "[NAME]"),
    "cost": SlashCommand(_cost, "show the model calls, tokens and time spent"),
    "allow": SlashCommand(_allow, "grant --allow-network or --allow-git from now on", "network|git"),
    "deny": SlashCommand(_deny, "take that grant away", "network|git"),
    "approvals": SlashCommand(_approvals, "list or revoke what is always allowed here", "[revoke N|all]"),
    "exit": SlashCommand(_exit, "leave, as Ctrl-D does"),
}
