"""The vendors that a model's name can choose, and the variables that each one's client reads."""

# The prefixes of LangChain's `init_chat_model`, apart from "openai", which means the configured endpoint.
VENDORS = frozenset({
    "anthropic", "anthropic_bedrock", "azure_ai", "azure_openai", "baseten", "bedrock", "bedrock_converse",
    "bedrock_mantle_anthropic", "bedrock_mantle_openai", "cohere", "deepseek", "fireworks",
    "google_anthropic_vertex", "google_genai", "google_vertexai", "groq", "huggingface", "ibm", "langsmith",
    "litellm", "meta", "mistralai", "nvidia", "ollama", "openrouter", "perplexity", "together", "upstage",
    "xai",
})  # fmt: skip
# How the names of a vendor's own models begin.
_FAMILIES = {
    "anthropic": ("claude",),
    "bedrock_converse": ("amazon.", "anthropic.", "meta."),
    "cohere": ("command-",),
    "deepseek": ("deepseek-",),
    "fireworks": ("accounts/fireworks/",),
    "google_genai": ("gemini",),
    "mistralai": ("mistral-", "mixtral-", "codestral-", "magistral-", "devstral-"),
    "perplexity": ("sonar",),
    "upstage": ("solar-",),
    "xai": ("grok",),
}
# What a `.env` file may hold for a vendor, as {variable: the client's argument}. The key comes first.
VARIABLES = {
    "anthropic": {"ANTHROPIC_API_KEY": "api_key", "ANTHROPIC_BASE_URL": "base_url"},
    "azure_openai": {
        "AZURE_OPENAI_API_KEY": "api_key",
        "AZURE_OPENAI_ENDPOINT": "azure_endpoint",
        "OPENAI_API_VERSION": "api_version",
    },
    "deepseek": {"DEEPSEEK_API_KEY": "api_key", "DEEPSEEK_API_BASE": "api_base"},
    "google_genai": {"GOOGLE_API_KEY": "api_key", "GEMINI_API_KEY": "api_key"},
    "mistralai": {"MISTRAL_API_KEY": "api_key"},
    "ollama": {"OLLAMA_HOST": "base_url"},
    **{
        vendor: {f"{vendor.upper()}_API_KEY": "api_key"}
        for vendor in ("fireworks", "groq", "nvidia", "openrouter", "together", "upstage", "xai")
    },
}
ADDRESS_VARIABLES = {"ANTHROPIC_BASE_URL", "AZURE_OPENAI_ENDPOINT", "DEEPSEEK_API_BASE", "OLLAMA_HOST"}


def named_vendor(model: str) -> str | None:
    """The vendor in a name such as `anthropic:claude-opus-5-5`. In `qwen3:8b` there is none."""
    prefix, colon, _ = model.partition(":")
    vendor = prefix.strip().lower().replace("-", "_")
    return vendor if colon and vendor in VENDORS else None


def maker_of(model: str) -> str | None:
    """The vendor whose own model a bare name is."""
    return next((vendor for vendor, starts in _FAMILIES.items() if model.lower().startswith(starts)), None)


def key_variable(vendor: str) -> str | None:
    variables = VARIABLES.get(vendor, {})
    return next((variable for variable, argument in variables.items() if argument == "api_key"), None)
