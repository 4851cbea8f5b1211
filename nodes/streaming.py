"""What a chat client sees of an answer before Finish has accepted it."""

import re

from langchain_core.messages import AIMessageChunk, BaseMessageChunk, RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph.message import push_message

from ..compat import streams_messages
from .ledger import new_message_id

_ANSWER_BEGINS = re.compile(r"^[ \t*#]*(?:Final Answer|最终答案)\**[:：]\**\s*(?=[^\s*])", re.M | re.I)
_NOT_YET_AN_ANSWER = re.compile(r"^[ \t*#-]*(?:Action|行动)|<think>(?!.*</think>)", re.M | re.I | re.S)


class _Withdrawal(RemoveMessage, BaseMessageChunk):
    """A server in the stream mode `messages` adds up all that share an id, and only chunks can be added."""


def withdraw(config: RunnableConfig, message_id: str | None) -> None:
    if message_id and streams_messages(config):
        withdrawal = _Withdrawal(content="", id=message_id, response_metadata={"withdrawn": True})
        push_message(withdrawal, state_key=None)


class AnswerStream:
    """Under a text protocol, passes on the tokens of the answer and none of the scaffolding."""

    def __init__(self, config: RunnableConfig) -> None:
        self._config = config
        self._reply = ""
        self._sent_to = 0
        self.message_id: str | None = None
        self.sent = ""

    def feed(self, token: str) -> None:
        searched = max(self._reply.rfind("\n", 0, len(self._reply.rstrip())), 0)
        self._reply += token
        if not self.message_id:
            begins = _ANSWER_BEGINS.search(self._reply, searched)
            if not begins or _NOT_YET_AN_ANSWER.search(self._reply, 0, begins.start()):
                return
            self.message_id, self._sent_to = new_message_id(), begins.end()
        fresh, self._sent_to = self._reply[self._sent_to :], len(self._reply)
        self.sent += fresh
        push_message(AIMessageChunk(content=fresh, id=self.message_id), state_key=None)

    def restart(self, _abandoned_id: str) -> None:
        withdraw(self._config, self.message_id)
        self._reply, self.sent, self.message_id = "", "", None
