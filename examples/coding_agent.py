"""A coding agent that is done only when your check passes. Commands run in the sandbox.

python examples/coding_agent.py path/to/project "Fix the failing test" --check "python -m pytest -q"
"""

import argparse
import sys

from react_loop import Limits, Report, create_agent
from react_loop.tools import builtin_tools


def main() -> int:
    parser = argparse.ArgumentParser(description="Change a project until a command passes.")
    parser.add_argument("project")
    parser.add_argument("task")
    parser.add_argument("--check", default="python -m pytest -q")
    args = parser.parse_args()

    agent = create_agent(
        tools=builtin_tools(args.project, yes=True),
        workspace=args.project,  # its AGENTS.md and skills reach the prompt
        system_prompt="Read the code before you change it, and make the smallest change that works.",
        verify=args.check,
        limits=Limits(max_steps=30),
    )
    shown = 0
    for state in agent.stream({"messages": args.task}, stream_mode="values"):
        for step in state["steps"][shown:]:
            print(f"{step['n']}. {step['action']['tool']}: {'ok' if step['ok'] else 'failed'}")
        shown = len(state["steps"])
    report = Report.model_validate(state["report"])
    print(report.render())
    return 0 if report.status in ("backed", "direct") else 1


if __name__ == "__main__":
    sys.exit(main())
