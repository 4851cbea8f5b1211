"""LangChain's create_agent, on SmolLM3's own format for tools. Its template would drop earlier calls."""

import json
import re
import uuid
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool

from .trial import CLOSING_REQUEST

# Quoted from the chat template of HuggingFaceTB/SmolLM3-3B (Apache-2.0).
TOOLS_PROMPT = (
    "### Tools\n\nYou may call one or more functions to assist with the user query.\n"
    "You are provided with function signatures within <tools></tools> XML tags:\n\n"
    "<tools>\n{tools}\n</tools>\n\n"
    "For each function call, return a json object with function name and arguments within "
    "<tool_call></tool_call> XML tags:\n<tool_call>\n"
    '{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call>'
)
# Without it, the model asks the user for files that it could look for.
SYSTEM_PROMPT = "You work on the files in the user's folder. Use the tools to look at them before you answer."


class ToolSlotModel(BaseChatModel):
    trial: Any

    @property
    def _llm_type(self):
        return "tool-slot"

    def bind_tools(self, tools, **options):
        return self  # the trial holds the same tools

    def _generate(self, messages, stop=None, run_manager=None, **options):
        schemas = "\n".join(map(json.dumps, self.trial.schemas))
        system = f"{SYSTEM_PROMPT} {self.trial.instructions}\n\n{TOOLS_PROMPT.replace('{tools}', schemas)}"
        prompt = [SystemMessage(system.strip()), *map(_as_text, messages)]
        steps_left = self.trial.max_steps - sum(isinstance(message, ToolMessage) for message in messages)
        text = self.trial.ask(prompt, stop=["</tool_call>"]) if steps_left > 0 else ""
        calls = parse_calls(text)[:steps_left]
        if not calls and (not text.strip("[] \n") or "<tool_call>" in text):
            text = self.trial.ask([*prompt, HumanMessage(CLOSING_REQUEST)])
        message = AIMessage("" if calls else text, tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])


def parse_calls(text):
    """Every whole call, with or without its tags, even in a list that was cut short."""
    calls = []
    for start in re.finditer(r'\{\s*"name"', text):
        try:
            call, _ = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except ValueError:
            continue
        if isinstance(call.get("arguments"), dict):
            calls.append({"name": str(call["name"]), "args": call["arguments"], "id": uuid.uuid4().hex})
    return calls


def _as_text(message):
    if isinstance(message, ToolMessage):
        return HumanMessage(f"<tool_response>\n{message.text}\n</tool_response>")
    if isinstance(message, AIMessage) and message.tool_calls:
        calls = [{"name": call["name"], "arguments": call["args"]} for call in message.tool_calls]
        lines = (f"<tool_call>\n{json.dumps(call, ensure_ascii=False)}\n</tool_call>" for call in calls)
        return AIMessage("\n".join(lines))
    return message


def solve(task, trial):
    def as_tool(schema):
        return StructuredTool(
            name=schema["name"],
            description=schema["description"],
            args_schema=schema["parameters"],
            func=lambda **args: trial.observe(schema["name"], args),
        )

    agent = create_agent(ToolSlotModel(trial=trial), [as_tool(schema) for schema in trial.schemas])
    return agent.invoke({"messages": task}, {"max_concurrency": 1})["messages"][-1].text
