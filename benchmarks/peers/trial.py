"""What every peer gets for one task: the same model, tools and caps, with their use counted."""

import openai

from react_loop import ModelError
from react_loop.evals.results import Outcome
from react_loop.rules.excerpt import excerpt
from react_loop.tools import ToolFailure
from react_loop.tools.toolset import Toolset

OBSERVATION_CHARS = 2000  # at least what the guided protocol shows
CLOSING_REQUEST = "Now answer the original request in plain text, from the results above. Call nothing."
_UNUSABLE_ENDPOINT = (
    openai.APIConnectionError,
    openai.AuthenticationError,
    openai.InternalServerError,
    openai.NotFoundError,
    openai.RateLimitError,
)


class Trial:
    def __init__(self, model, tools, max_steps, instructions=""):
        self.model, self.max_steps, self.instructions = model, max_steps, instructions
        self.tools = Toolset(tools).declared
        self.schemas = [tool.schema for tool in self.tools.values()]
        self.outcome = Outcome(answer="")

    def ask(self, messages, stop=None):
        """One model call."""
        try:
            reply = self.model.invoke(messages, stop=stop)
        except _UNUSABLE_ENDPOINT as error:  # no fault of the peer's, so it must not count as wrong
            raise ModelError(f"The endpoint failed: {error} Mend it, then run again to resume.") from error
        usage = reply.usage_metadata or {}
        self.outcome.model_calls += 1
        self.outcome.input_tokens += usage.get("input_tokens", 0)
        self.outcome.output_tokens += usage.get("output_tokens", 0)
        self.outcome.trace.append({"reply": reply.text})
        return str(reply.text)

    def call(self, name, args):
        """One tool call, under the tool's own policy. A failure raises."""
        if name not in self.tools:
            raise ToolFailure(f"{name} is not a tool. Use one of: {', '.join(self.tools)}.")
        tool = self.tools[name]
        if problem := tool.argument_problem(args):
            raise ToolFailure(problem)
        if (verdict := tool.review(args)).decision != "allow":
            raise ToolFailure(verdict.reason)
        text = excerpt(str(tool.tool.invoke(args)), OBSERVATION_CHARS)
        self.outcome.trace.append({"action": {"tool": name, "args": args}, "observation": text})
        return text

    def observe(self, name, args):
        """Like `call`, but a failure comes back as text for the model to read."""
        try:
            return self.call(name, args)
        except Exception as error:
            self.outcome.trace.append({"action": {"tool": name, "args": args}, "error": str(error)})
            return f"Error: {error}"
