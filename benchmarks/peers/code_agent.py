"""smolagents' CodeAgent with its own prompt. The model's code runs only in its restricted interpreter."""

from smolagents import AgentGenerationError, ChatMessage, CodeAgent, LogLevel, Model, Tool
from smolagents.models import get_clean_message_list, tool_role_conversions


class TrialModel(Model):
    def __init__(self, trial):
        super().__init__()
        self.trial = trial

    def generate(self, messages, stop_sequences=None, **options):
        plain = get_clean_message_list(messages, tool_role_conversions, flatten_messages_as_text=True)
        pairs = [(message["role"].value, message["content"]) for message in plain]
        return ChatMessage(role="assistant", content=self.trial.ask(pairs, stop=stop_sequences))


class TrialTool(Tool):
    output_type = "string"
    skip_forward_signature_validation = True

    def __init__(self, trial, schema):
        super().__init__()
        self.trial, self.name, self.description = trial, schema["name"], schema["description"]
        required = schema["parameters"].get("required", ())
        self.inputs = {
            name: _input(name, field, name in required)
            for name, field in schema["parameters"]["properties"].items()
        }

    def forward(self, *values, **named):
        return self.trial.call(self.name, dict(zip(self.inputs, values, strict=False)) | named)


def _input(name, field, required):
    """CodeAgent's prompt lists every argument as if required, so only its description can say otherwise."""
    meaning = field.get("description", name)
    if not required:
        meaning += f" (optional, default {field.get('default')!r})"
    return {"type": field.get("type", "any"), "description": meaning, "nullable": not required}


def solve(task, trial):
    agent = CodeAgent(
        [TrialTool(trial, schema) for schema in trial.schemas],
        TrialModel(trial),
        instructions=trial.instructions or None,
        max_steps=trial.max_steps,
        verbosity_level=LogLevel.OFF,
    )
    try:
        return str(agent.run(task))
    except AgentGenerationError as error:
        raise error.__cause__ or error from None
