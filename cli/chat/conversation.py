"""What the chat knows beyond its thread."""

from collections.abc import Sequence

from ...rules.excerpt import one_line
from ...rules.request.language import detect_language, pick
from ...state.records import Step
from ...threads.turns import turns_of
from ..output import warn
from ..session import Session
from ..transcript import Transcript

_RECALLED_THREADS = 10


class Conversation:
    def __init__(self, session: Session, transcript: Transcript) -> None:
        self.session, self.transcript = session, transcript
        self.at_limit = False  # the last turn stopped at a limit, and one key continues it
        self.files_changed = False  # by /undo or /redo, which the model has yet to hear of

    def introduce(self) -> None:
        model = self.session.settings.model or "the endpoint's model"
        warn(f"Thread {self.session.id}, with {model}. /help lists the commands.")
        self._recap()

    def take_leave(self) -> None:
        if self.session.archive.find(self.session.id):
            warn(f"Come back to it with: react-loop --thread {self.session.id}")

    def switch(self, thread_id: str) -> None:
        self.session.id, self.at_limit, self.files_changed = thread_id, False, False
        self.introduce()

    def send(self, task: str) -> None:
        if self.files_changed:
            task += pick(
                detect_language(task),
                "\n\n(I used undo, so files may differ from what you last saw or wrote.)",
                "\n\n（我使用了撤销，文件可能与你上次看到或写入的不同。）",
            )
            self.files_changed = False
        self._run(task)

    def go_on(self) -> None:
        self._run(None)

    def earlier_messages(self) -> list[str]:
        """Oldest first. They are read from the threads, so a deleted thread takes its messages with it."""
        archive = self.session.archive
        threads = reversed(self.session.threads_here()[:_RECALLED_THREADS])
        return [turn.task for thread in threads for turn in turns_of(archive, thread.id) if turn.task]

    def _run(self, task: str | None) -> None:
        self.at_limit = False
        values = self.session.turn(task, tokens=True)
        self._offer_grants(values["steps"], values["report"]["turn"])
        self.at_limit = self.session.can_go_on()
        if self.at_limit:
            warn("Press Enter to go on, or type a new message.")

    def _offer_grants(self, steps: Sequence[Step], turn: int) -> None:
        """The sandbox names the flag that a command lacked. The chat can give it with no restart."""
        said = "\n".join(step["observation"] for step in steps if step["turn"] == turn and not step["ok"])
        options = self.session.options
        grants = {"network": options.allow_network, "git": options.allow_git}
        lacking = [name for name, granted in grants.items() if not granted and f"--allow-{name}" in said]
        if lacking:
            warn(f"To grant that in this chat: /allow {' '.join(lacking)}")

    def _recap(self) -> None:
        if not self.session.archive.find(self.session.id):
            return
        for turn in turns_of(self.session.archive, self.session.id)[-1:]:
            warn(f"Turn {turn.number}: {one_line(turn.task, 200)}")
            if turn.report:
                warn(f"Answer: {one_line(turn.report['answer'], 400)}")
        if self.session.can_go_on():
            warn("That turn is unfinished. /resume goes on with it.")
