"""What the words on the board mean."""

STATUSES = {
    "backed": "What the answer reports was found in what the tools returned, or follows from it.",
    "unbacked": "Some of the answer has no support in what the tools returned. See its gaps.",
    "direct": "The model answered by itself, so there was nothing to check it against.",
    "stopped": "A limit or a guard ended the turn before the model was done.",
    "running": "The turn is under way.",
    "interrupted": "An error, Ctrl-C or a crash ended the turn before it had an answer.",
}
CLAIMS = {
    "observed": "A tool returned it.",
    "derived": "It follows from what tools returned, and the working was checked.",
    "given": "It is from the request or the system prompt.",
    "own": "It is the model's own knowledge, advice or example.",
    "unfound": "It is stated as a finding, and has no source.",
    "contradicted": "What a tool returned says otherwise.",
}
ROLES = {
    "branch": "proposing moves",
    "check": "reading again",
    "close": "closing the run",
    "reflect": "reflecting",
    "judge": "judging",
    "summary": "summarising",
    "plan": "planning",
}
SPEAKERS = {"human": "user", "ai": "assistant"}
