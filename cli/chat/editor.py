"""The chat's line editor."""

from collections.abc import Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import has_focus
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from ...state.errors import SettingsError
from ..output import warn
from .completer import ChatCompleter
from .conversation import Conversation

_MENU_ROWS = 4


def typed_messages(conversation: Conversation) -> Iterator[str]:
    try:
        earlier = conversation.earlier_messages()
    except SettingsError as error:
        warn(f"Earlier messages cannot be recalled. {error}")
        earlier = []
    editor: PromptSession[str] = PromptSession(
        [("bold ansicyan", "> ")],
        multiline=True,
        prompt_continuation="  ",
        key_bindings=_keys(),
        history=InMemoryHistory(earlier),
        completer=ChatCompleter(conversation.session.workspace.root),
        reserve_space_for_menu=_MENU_ROWS,
        enable_open_in_editor=True,
        enable_suspend=True,
        output=create_output(always_prefer_tty=True),
    )
    while True:
        warn("")
        try:
            yield editor.prompt()
        except KeyboardInterrupt:
            if not editor.default_buffer.text:
                warn("Ctrl-D or /exit leaves.")
        except EOFError:
            return


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=has_focus(DEFAULT_BUFFER))
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.char_before_cursor == "\\":
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
