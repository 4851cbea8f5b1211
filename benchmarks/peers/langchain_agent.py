"""LangChain's create_agent, over a chat model that gives SmolLM2 the tool slot its template lacks."""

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

# The prompt that the model was trained on, quoted from Hugging Face's function-calling instructions
# for HuggingFaceTB/SmolLM2-1.7B-Instruct (Apache-2.0).
FUNCTION_CALLING_PROMPT = (
    "You are an expert in composing functions. You are given a question and a set of possible functions. \n"
    "Based on the question, you will need to make one or more function/tool calls to achieve the purpose. \n"
    "If none of the functions can be used, point it out and refuse to answer. \n"
    "If the given question lacks the parameters required by the function, also point it out.\n\n"
    "You have access to the following tools:\n<tools>{tools}</tools>\n\n"
    "The output MUST strictly adhere to the following format, and NO other text MUST be included.\n"
    "The example format is as follows. Please make sure the parameter type is correct. "
    "If no function call is needed, please make the tool calls an empty list '[]'.\n"
    "<tool_call>[\n"
    '{"name": "func_name1", "arguments": {"argument1": "value1", "argument2": "value2"}},\n'
    "... (more tool calls as required)\n"
    "]</tool_call>"
)
# That prompt has no way to give an answer, so each result is followed by one.
AFTER_RESULT = "Call another function if you need one. Otherwise answer the question in plain text."


class ToolSlotModel(BaseChatModel):
    trial: Any

    @property
    def _llm_type(self):
        return "tool-slot"

    def bind_tools(self, tools, **options):
        return self  # the trial holds the same tools

    def _generate(self, messages, stop=None, run_manager=None, **options):
        schemas = json.dumps([{"type": "function", "function": schema} for schema in self.trial.schemas])
        system = f"{FUNCTION_CALLING_PROMPT.replace('{tools}', schemas)}\n\n{self.trial.instructions}"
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
        return HumanMessage(f"<tool_response>\n{message.text}\n</tool_response>\n{AFTER_RESULT}")
    if isinstance(message, AIMessage) and message.tool_calls:
        calls = [{"name": call["name"], "arguments": call["args"]} for call in message.tool_calls]
        return AIMessage(f"<tool_call>{json.dumps(calls, ensure_ascii=False)}</tool_call>")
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
