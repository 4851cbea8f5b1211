"""The foot of the screen while a turn runs: the end of a command's output, or of the reply so far.

Only a screenful is kept and drawn, a few times a second, so a token costs the same however many came before.
"""

import re
import string
import time

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from ..rules.printable import printable
from ..rules.secrets.redaction import redact

# More than a screen shows, so that a secret of many lines is still known by its start.
_KEPT_CHARS = 8000
_OUTPUT_ROWS = 15
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_FENCE = re.compile(r"^ *```", re.M)


class LiveArea:
    def __init__(self, activity: str) -> None:
        self._spinner = Spinner("dots", style="cyan")
        self.begin(activity)

    def begin(self, activity: str) -> None:
        self._activity, self._since = activity, time.monotonic()
        self._output: list[str] = []
        self._draft = self._thinking = ""
        self._fences_dropped = 0

    def add_output(self, text: str) -> None:
        self._output = [*self._output, *text.removesuffix("\n").split("\n")][-_OUTPUT_ROWS:]

    def add_thinking(self, token: str) -> None:
        self._thinking = (self._thinking + token)[-_KEPT_CHARS:]

    def add_token(self, token: str) -> None:
        draft = self._draft + token
        if len(draft) > 2 * _KEPT_CHARS:
            cut = draft.find("\n", -_KEPT_CHARS - 200, -_KEPT_CHARS) + 1 or -_KEPT_CHARS
            self._fences_dropped += len(_FENCE.findall(draft[:cut]))
            draft = draft[cut:]
        self._draft = draft

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        height = max(console.height - 3, 1)
        if self._draft:
            from .markdown import Answer  # slow to import

            answer = Answer(self._last_lines(height, options.max_width))
            for row in console.render_lines(answer, options.update(height=None), pad=False)[-height:]:
                yield from row
                yield Segment.line()
        elif thinking := redact(self._thinking.rstrip(_WORD_CHARACTERS)).strip():
            yield Text(printable(thinking[-options.max_width :]), "dim")
        for line in self._output[-height:]:
            yield Text(f"  {printable(line[: options.max_width])}", "dim", no_wrap=True, overflow="ellipsis")
        seconds = time.monotonic() - self._since
        self._spinner.update(text=Text(f"{self._activity} ({seconds:.0f} s, Ctrl-C stops)", "dim"))
        yield self._spinner

    def _last_lines(self, height: int, width: int) -> str:
        # An unfinished word waits, as it may turn out to be a secret.
        text = redact(self._draft.rstrip(_WORD_CHARACTERS))
        shown = "\n".join(text.split("\n")[-height:])[-height * width :]
        fences = self._fences_dropped + len(_FENCE.findall(text.removesuffix(shown)))
        return f"```\n{shown}" if fences % 2 else shown
