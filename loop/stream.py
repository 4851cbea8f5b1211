"""What a chat client sees in the stream mode `messages`."""

import re
import uuid
from typing import Literal

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.messages import AIMessageChunk, BaseMessage, BaseMessageChunk, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context
from langgraph.config import get_stream_writer
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph.message import push_message

from ..compat import streams_messages

_ANSWER_BEGINS = re.compile(r"^[ \t*#]*(?:Final Answer|最终答案)\**[:：]\**\s*(?=[^\s*])", re.M | re.I)
_GUIDED_ANSWER_BEGINS = re.compile(r"^Answer: (?=\S)", re.M)
_NOT_YET_AN_ANSWER = re.compile(r"^[ \t*#-]*(?:Action|行动)|<think>(?!.*</think>)", re.M | re.I | re.S)


class _Withdrawal(RemoveMessage, BaseMessageChunk):
    """A server in the stream mode `messages` adds up all that share an id, and only chunks can be added."""


def new_message_id() -> str:
    return str(uuid.uuid4())


def as_node(config: RunnableConfig, name: Literal["model", "tools"]) -> RunnableConfig:
    """Code written for LangChain's agent picks messages out of the stream by the names of its two nodes."""
    return {**config, "metadata": {**config.get("metadata", {}), "langgraph_node": name}}


def is_hidden(config: RunnableConfig) -> bool:
    """Whether middleware keeps model calls out of the stream, so that it can edit their replies first."""
    callbacks = config.get("callbacks")
    inherited = callbacks.inheritable_tags if isinstance(callbacks, BaseCallbackManager) else ()
    return TAG_NOSTREAM in (*config.get("tags", ()), *inherited)


def show(config: RunnableConfig, message: BaseMessage) -> None:
    if streams_messages(config):
        with set_config_context(as_node(config, "tools" if message.type == "tool" else "model")) as context:
            context.run(push_message, message, state_key=None)


def withdraw(config: RunnableConfig, message_id: str | None) -> None:
    if message_id:
        show(config, _Withdrawal(content="", id=message_id, response_metadata={"withdrawn": True}))


class AnswerStream:
    """Under a text protocol, passes on the tokens of the answer and none of the scaffolding.

    A guided model is slow, so what it writes before the answer goes to the custom stream.
    """

    def __init__(self, config: RunnableConfig, *, is_guided: bool = False) -> None:
        self._config = config
        self._begins = _GUIDED_ANSWER_BEGINS if is_guided else _ANSWER_BEGINS
        self._write = get_stream_writer() if is_guided else None
        self._reply = ""
        self._sent_to = 0
        self.message_id: str | None = None
        self.sent = ""

    def feed(self, token: str) -> None:
        searched = max(self._reply.rfind("\n", 0, len(self._reply.rstrip())), 0)
        self._reply += token
        if not self.message_id:
            begins = self._begins.search(self._reply, searched)
            if not begins or _NOT_YET_AN_ANSWER.search(self._reply, 0, begins.start()):
                if self._write:
                    self._write({"type": "thinking", "text": token})
                return
            self.message_id, self._sent_to = new_message_id(), begins.end()
        fresh, self._sent_to = self._reply[self._sent_to :], len(self._reply)
        self.sent += fresh
        show(self._config, AIMessageChunk(content=fresh, id=self.message_id))

    def restart(self, _abandoned_id: str) -> None:
        withdraw(self._config, self.message_id)
        self._reply, self.sent, self.message_id = "", "", None
