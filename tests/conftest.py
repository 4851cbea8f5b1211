import os
import signal

import pytest
from hypothesis import HealthCheck, settings

OPT_IN = ("model", "server", "postgres", "cluster", "browser", "slow")
VENDORS = ("OPENAI_", "ANTHROPIC_", "AZURE_OPENAI_", "DEEPSEEK_", "GEMINI_", "GOOGLE_", "OLLAMA_")
OWN_SETTINGS = ("REACT_", "LANGSMITH_", "LANGCHAIN_", *VENDORS)
ENABLED = set(os.environ.get("REACT_TEST", "").split(","))

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

for name in list(os.environ):
    if name.startswith(OWN_SETTINGS) and not name.startswith("REACT_TEST"):
        del os.environ[name]
os.environ.update(
    LANGSMITH_TRACING="false",
    LANGGRAPH_CLI_NO_ANALYTICS="1",
    LANGGRAPH_NO_VERSION_CHECK="true",
    HF_HUB_DISABLE_TELEMETRY="1",
)
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        for marker in OPT_IN:
            if item.get_closest_marker(marker) and not ENABLED & {marker, "all"}:
                item.add_marker(pytest.mark.skip(reason=f"needs more than a clone: set REACT_TEST={marker}"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty REACT_HOME, and a working directory with no .env in it."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("REACT_HOME", str(path))
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    return path
