"""Recognises commands that would wreck a system. The sandbox contains whatever this misses."""

import posixpath
import re
from collections.abc import Iterator

from .bash_syntax import UNKNOWN, Command, parse, printed

_DEEPEST = 12
_TOO_DEEP = "it is nested too deeply to be checked"
SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh"}
INTERPRETERS = r"python[\d.]*|perl|ruby|node|php"
# Programs that run their arguments: the options that take a value, and the operands before the command.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "xargs": ("-I -n -P -L -s -d -E -a --max-args --max-procs --delimiter", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o", 0),
    "exec": ("-a", 0),
    "watch": ("-n --interval", 0),
    "strace": ("-e -o -s", 0),
    "flock": ("-w -E", 1),
    **dict.fromkeys(("chroot", "taskset", "chrt"), ("", 1)),
    **dict.fromkeys(
        ("nohup", "command", "builtin", "setsid", "busybox", "pkexec", "unshare", "coproc"), ("", 0)
    ),
}
_DISK = r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/|loop\d|k?mem$|root$)"
_SYSTEM_FILE = r"/(?:etc|boot|s?bin|lib(?:32|64)?|sys|usr/(?:s?bin|lib(?:64)?))/.+|/proc/sys.*"
_SYSTEM_FOLDER = (
    r"/|/(?:etc|boot|s?bin|lib(?:32|64)?|sys|proc|dev|opt|srv|mnt|media|run|System|Library|Applications)"
    r"|/(?:usr|var|home|Users)(?:/(?!tmp$)[^/]+)?|/root(?:/\.(?:ssh|gnupg))?|/(?:home|Users)/[^/]+/\.(?:ssh|gnupg)"
    r"|/var/lib/[^/]+|/usr/local/(?:s?bin|lib)|/[^/]*[*?\[][^/]*"
)
_FORMATTERS = r"mkfs(?:\..+)?|mke2fs|mkswap|mkdosfs|newfs.*|wipefs|blkdiscard|[cs]?fdisk|s?gdisk|parted"
_POWER = {"shutdown", "reboot", "halt", "poweroff", "kexec"}
_POWER_CALLS = {f"systemctl {verb}" for verb in _POWER} | {"init 0", "init 6", "telinit 0", "telinit 6"}
_ACCOUNTS = {"userdel", "deluser", "groupdel", "lvremove", "vgremove", "pvremove"}
_FIND_FILTERS = r"-(?:i?name|i?path|i?regex|[acm](?:time|min)|newer|empty|size|user)"
_DELETES_IN_CODE = (
    r"""(?:rmtree|rm_rf|rmSync|rmdirSync|remove_tree)\(\s*(?:os\.path\.expanduser\()?["']([^"']+)["']"""
)
_RUNS_IN_CODE = r"""\b(?:system|popen|execSync|run|call|check_output)\(\s*(["'])(.{1,500}?)\1"""


def red_line(command: str) -> str | None:
    """Why the command is destructive, or None."""
    try:
        return next(_Judge().script(command), None)
    except RecursionError:
        return _TOO_DEEP


def unwrapped(words: list[str]) -> list[str]:
    """The command that `sudo`, `env`, `xargs` and their kin would run."""
    while words and (name := posixpath.basename(words[0])) in _WRAPPERS:
        if name == "command" and {"-v", "-V"} & set(words[1:2]):
            break
        valued, operands = _WRAPPERS[name]
        at = 1
        while at < len(words) and re.match(r"-|\w+=", words[at]):
            at += 2 if words[at] in valued.split() else 1
        words = words[at + operands :]
    return words


class _Judge:
    def __init__(self) -> None:
        self.folder = UNKNOWN  # the working directory, as far as `cd` tells
        self.depth = 0

    def script(self, text: str, arguments: list[str] | None = None) -> Iterator[str]:
        if self.depth >= _DEEPEST:
            yield _TOO_DEEP
            return
        variables = {str(n): word for n, word in enumerate(arguments or [])}
        if arguments:
            variables |= dict.fromkeys("@*", " ".join(arguments[1:]))
        self.depth += 1
        for command in parse(text, variables).commands:
            yield from self._overwrites(command.writes)
            yield from self._command(command.words, command)
        self.depth -= 1

    def _command(self, words: list[str], command: Command) -> Iterator[str]:
        inner = unwrapped(words)
        wrappers = {posixpath.basename(word) for word in words[: len(words) - len(inner)]}
        if not inner:
            if {"-s", "-i"} & wrappers:
                yield from self._shell([], command)
            return
        if "xargs" in wrappers:
            fed = self._listed(command)
            inner = [word.replace("{}", " ".join(fed)) for word in inner] + fed
        name, args = posixpath.basename(inner[0]), inner[1:]
        if wrappers and " " in inner[0]:  # env -S, watch and flock -c take a whole command line
            yield from self.script(" ".join(inner))
        elif name == "-c":
            yield from self.script(" ".join(args))
        elif name == command.function and command.source and command.source.words[:1] == [name]:
            yield "it is a fork bomb"
        elif name in ("cd", "pushd"):
            self.folder = self._path(next(iter(_operands(args)), "~"))
        elif name in ("su", "runuser"):
            yield from self._shell(_without_user(args), command)
        elif name in SHELLS or name in ("source", "."):
            yield from self._shell(args, command)
        elif name == "eval":
            yield from self._downloads(command.inner)
            yield from self.script(" ".join(args))
        elif name == "trap":
            yield from self.script("".join(args[:1]))
        elif name == "ssh":
            yield from self.script(" ".join(_remote(args)))
        elif re.fullmatch(INTERPRETERS, name):
            yield from self._code(args, command)
        elif name == "find":
            yield from self._find(args, command)
        elif not {"--help", "--version"} & set(args):
            yield from self._files(name, args)
            yield from _machine(name, args)

    def _shell(self, args: list[str], command: Command) -> Iterator[str]:
        flag = next((n for n, arg in enumerate(args) if re.fullmatch(r"-[a-z]*c[a-z]*|--command", arg)), None)
        if flag is not None:
            rest = args[flag + 1 :]
            rest = rest[next((n for n, arg in enumerate(rest) if not arg.startswith("-")), 0) :]
            if rest:
                if rest[0] == UNKNOWN:
                    yield from self._downloads(command.inner)
                yield from self.script(rest[0], rest[1:])
        elif "-s" in args or _operands(args) in ([], ["/dev/stdin"]):
            yield from self._downloads([*_upstream(command), *command.inner])
            if text := command.stdin or printed(command.source):
                yield from self.script(text)
        elif command.inner:  # bash <(...)
            if _operands(args)[0] == UNKNOWN:
                yield from self._downloads(command.inner)
            yield from self.script(printed(command.inner[-1]) or "")

    def _code(self, args: list[str], command: Command) -> Iterator[str]:
        if not _operands(args):
            yield from self._downloads(list(_upstream(command)))
        code = " ".join([*args, command.stdin or ""])
        yield from self._files("rm", ["-r", *re.findall(_DELETES_IN_CODE, code)])
        for _, text in re.findall(_RUNS_IN_CODE, code):
            if " " in text:
                yield from self.script(text)

    def _downloads(self, commands: list[Command]) -> Iterator[str]:
        for command in commands:
            if posixpath.basename("".join(unwrapped(command.words)[:1])) in ("curl", "wget"):
                yield "it runs a download as a program, unread"

    def _find(self, args: list[str], command: Command) -> Iterator[str]:
        found = self._found(args)
        if "-delete" in args:
            yield from self._files("rm", ["-r", *found])
        for at, arg in enumerate(args):
            if arg in ("-exec", "-execdir", "-ok", "-okdir"):
                end = next((n for n in range(at, len(args)) if args[n] in (";", "+")), len(args))
                for path in found:
                    yield from self._command(
                        [word.replace("{}", path) for word in args[at + 1 : end]], command
                    )

    def _found(self, args: list[str]) -> list[str]:
        """Paths that stand for what `find` lists. A filter makes a home folder fair game, but not `/`."""
        args = [arg for arg in args if arg not in ("-L", "-H", "-P")]
        starts = args[: next((n for n, arg in enumerate(args) if arg.startswith(("-", "(", "!"))), len(args))]
        paths = [self._path(start) for start in starts or ["."]]
        if any(re.fullmatch(_FIND_FILTERS, arg) for arg in args):
            paths = [path for path in paths if path.count("/") == 1 and path != "/root"]
        return [posixpath.join(path, "*") for path in paths] or [UNKNOWN]

    def _listed(self, command: Command) -> list[str]:
        words = unwrapped(command.source.words) if command.source else []
        if words[:1] == ["find"]:
            return self._found(words[1:])
        return (command.stdin or printed(command.source) or UNKNOWN).split()

    def _files(self, name: str, args: list[str]) -> Iterator[str]:
        paths = _operands(args)
        recursive = any(re.fullmatch(r"-[a-zA-Z]*[rR][a-zA-Z]*|--r[a-z]*", arg) for arg in args)
        if name in ("rm", "unlink", "shred"):
            if "--no-preserve-root" in args:
                yield "it deletes the whole file system"
            paths = [path for path in paths if recursive or "*" in path or not self._is_folder(path)]
            yield from (f"it deletes {path}" for path in self._vital(paths))
        elif name == "mv" and "-t" not in args:
            yield from (f"it moves {path} away" for path in self._vital(paths[:-1]))
            yield from self._overwrites(paths[-1:])
        elif name in ("chmod", "chown", "chgrp"):
            yield from (f"it changes who may use {path}" for path in self._vital(paths))
        elif name == "rsync" and any(arg.startswith("--delete") for arg in args):
            yield from (f"it deletes from {path}" for path in self._vital(paths[-1:]))
        elif name == "dd":
            yield from self._overwrites([arg[3:] for arg in args if arg.startswith("of=")])
        elif name in ("cp", "ln", "install"):
            yield from self._overwrites(paths[-1:])
        elif name in ("tee", "truncate"):
            yield from self._overwrites(paths)
        elif name == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", arg) for arg in args):
            yield from self._overwrites(paths[1:])

    def _overwrites(self, paths: list[str]) -> Iterator[str]:
        for path in map(self._path, paths):
            if re.match(_DISK, path) or re.fullmatch(_SYSTEM_FILE, path):
                yield f"it overwrites {path}"

    def _vital(self, paths: list[str]) -> Iterator[str]:
        for path in paths:
            real = re.sub(r"(?:/\.?\*+)+$", "", self._path(path)) or "/"
            if re.fullmatch(f"{_SYSTEM_FOLDER}|{_SYSTEM_FILE}|{_DISK}.*", real):
                yield real.replace("/home/~", "~").replace(UNKNOWN, "*")

    def _is_folder(self, path: str) -> bool:
        return re.fullmatch(_SYSTEM_FOLDER, self._path(path)) is not None

    def _path(self, word: str) -> str:
        word = re.sub(r"^~\w*(?=/|$)", "/home/~", word)
        if not word or word.startswith(UNKNOWN):
            return UNKNOWN
        path = posixpath.normpath(re.sub("/+", "/", posixpath.join(self.folder, word)))
        # Climbing far enough out of any folder reaches the root.
        return "/" if re.fullmatch(r"(?:\.\./){2,}\.\.(?:/\*)?", path) else path


def _machine(name: str, args: list[str]) -> Iterator[str]:
    operands = _operands(args)
    only_lists = {"-l", "--list", "print"} & set(args) or (name == "wipefs" and args == operands)
    in_image = operands and operands[-1].endswith((".img", ".raw")) and "/dev/" not in " ".join(args)
    if re.fullmatch(_FORMATTERS, name) and not only_lists and not in_image:
        yield "it formats or repartitions a disk"
    elif f"{name} {''.join(operands[:1])}".startswith(("diskutil erase", "zpool destroy", "zfs destroy")):
        yield "it erases a disk"
    elif name in _POWER or f"{name} {''.join(operands[:1])}" in _POWER_CALLS:
        yield "it shuts the machine down"
    elif name == "killall5" or (
        name == "kill" and args[-1:] in (["1"], ["-1"]) and not {"-0", "-l"} & set(args)
    ):
        yield "it kills every process"
    elif name in _ACCOUNTS:
        yield "it deletes an account or a volume"
    elif name == "crontab" and "-r" in args:
        yield "it deletes every scheduled job"
    elif name in ("iptables", "ip6tables") and {"-F", "--flush"} & set(args):
        yield "it removes the firewall"


def _operands(args: list[str]) -> list[str]:
    return [arg for arg in args if not arg.startswith("-")]


def _without_user(args: list[str]) -> list[str]:
    return args if {"-c", "--command"} & set(args) else []


def _remote(args: list[str]) -> list[str]:
    at = 0
    while at < len(args) and args[at].startswith("-"):
        at += 2 if args[at] in ("-p", "-i", "-l", "-o", "-F", "-J") else 1
    return args[at + 1 :]


def _upstream(command: Command) -> Iterator[Command]:
    while command.source:
        command = command.source
        yield command
