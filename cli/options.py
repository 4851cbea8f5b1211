"""The flags that shape an agent, shared by `run`, `resume` and `chat`."""

import argparse
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal

_PATHS = ("workspace", "mcp_config")


@dataclass(frozen=True)
class Options:
    """Stored with a thread, so that `resume` goes on with the same agent."""

    workspace: str | None = None
    add_dir: tuple[str, ...] = ()
    yes: bool = False
    read_only: bool = False
    allow_protected: bool = False
    allow_network: bool = False
    allow_git: bool = False
    env: tuple[str, ...] = ()  # names only
    unsandboxed: bool = False
    verify: str | None = None
    model: str | None = None
    protocol: str | None = None
    max_steps: int | Literal["none"] | None = None
    check: Literal["strict", "report"] | None = None
    timeout: float | None = None
    tools: str | None = None
    web: bool = False
    allow_host: tuple[str, ...] = ()
    allow_private: bool = False
    mcp_config: str | None = None
    plan: bool = False
    delegate: bool = False
    judge: bool = False
    require_evidence: bool = False
    no_memory: bool = False
    redact_personal: bool = False
    examples: tuple[str, ...] = ()

    @classmethod
    def read(cls, args: argparse.Namespace, stored: Mapping[str, Any]) -> "Options":
        """The flags given now, over the stored ones."""
        names = [field.name for field in fields(cls)]
        given = {name: value for name, value in vars(args).items() if name in names and value is not None}
        for name in given.keys() & _PATHS:
            given[name] = _absolute(given[name])
        if "add_dir" in given:
            given["add_dir"] = tuple(map(_absolute, given["add_dir"]))
        if given.keys() & {"yes", "read_only"}:
            given = {"yes": False, "read_only": False, **given}
        kept = {name: value for name, value in stored.items() if name in names}
        return cls(**kept | given)

    def to_record(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def add_thread_arguments(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--thread", metavar="ID", help="add to this thread, or start one with this name")
    either.add_argument(
        "-c", "--continue", dest="last", action="store_true", help="add to this folder's last thread"
    )


def add_json_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.add_argument("--stream", action="store_true", help="print JSON events as they happen, a line each")


def add_agent_arguments(parser: argparse.ArgumentParser) -> None:
    def switch(group: Any, flag: str, text: str) -> None:
        group.add_argument(flag, action="store_true", default=None, help=text)

    work = parser.add_argument_group("what it may do")
    work.add_argument("--workspace", metavar="DIR", help="the folder to work in (default: this one)")
    work.add_argument("--add-dir", metavar="DIR", action="append", help="another folder that it may use")
    either = work.add_mutually_exclusive_group()
    switch(either, "--yes", "write files and run sandboxed commands without asking")
    switch(either, "--read-only", "offer no tool that writes")
    switch(work, "--allow-network", "let sandboxed commands connect, as to install packages")
    switch(work, "--allow-git", "let sandboxed commands write to .git, apart from its hooks and config")
    work.add_argument("--env", metavar="NAME", action="append", help="a variable for commands, kept secret")
    switch(work, "--allow-protected", "let it change .git and .env")
    switch(work, "--unsandboxed", "where there is no sandbox, run --verify, and commands with --yes, unasked")
    work.add_argument("--tools", metavar="A,B", help="offer only these tools")
    switch(work, "--web", "offer web_search and fetch_url")
    work.add_argument("--allow-host", metavar="HOST", action="append", help="a host it may contact unasked")
    switch(work, "--allow-private", "let fetch_url reach private addresses")
    work.add_argument("--mcp-config", metavar="FILE", help="load tools from an mcpServers JSON file")

    how = parser.add_argument_group("how it works")
    how.add_argument("--model", metavar="NAME", help='a model on the endpoint, or "local"')
    how.add_argument("--protocol", choices=("auto", "native", "text"))
    how.add_argument(
        "--max-steps", metavar="N", type=_steps, help='actions in a turn, or "none" (default: 10)'
    )
    how.add_argument("--timeout", metavar="SECONDS", type=_positive, help="for the whole turn")
    how.add_argument("--verify", metavar="CMD", help="a command that must pass before an answer is accepted")
    how.add_argument(
        "--check",
        choices=("strict", "report"),
        help="send back every claim with no source; or send none back, and only report",
    )
    switch(how, "--require-evidence", "refuse an answer given without using a tool")
    switch(how, "--judge", "have a model check that the quotes support the answer")
    switch(how, "--plan", "break the task into parts first")
    switch(how, "--delegate", "let it hand tasks to parallel sub-agents")
    switch(how, "--no-memory", "neither recall nor save lessons and findings")
    how.add_argument(
        "--example",
        dest="examples",
        metavar="THREAD",
        action="append",
        help="a backed run for the text prompt",
    )

    output = parser.add_argument_group("what it records")
    switch(
        output, "--redact-personal", "remove personal data from everything, not only from logs and exports"
    )
    output.add_argument("--log", metavar="FILE", help="append JSON logs to this file")
    output.add_argument("--debug", action="store_true", help="log every raw prompt and reply too, redacted")


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _steps(text: str) -> int | str:
    if text.lower() == "none":
        return "none"
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError('give a whole number, or "none" for no limit') from None


def _positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)
