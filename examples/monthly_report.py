"""Merges monthly exports, each saved in its own way, into one workbook with a chart.

python examples/monthly_report.py [FOLDER]

The exports in examples/exports are a comma-separated file, a GBK file with a title, semicolons, decimal
commas and a total, and a workbook with merged cells. They are copied to FOLDER/exports if that is not there.
"""

import argparse
import shutil
from pathlib import Path

from react_loop import Report, create_agent
from react_loop.tools import builtin_tools

TASK = (
    "Merge the files in exports/ into the sheet Sales of report.xlsx, in order of date. "
    "Add a chart of each month's sales by region to that workbook, and tell me the total."
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Merge monthly exports into a workbook with a chart.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path("monthly_report"))
    folder = parser.parse_args().folder
    if not (folder / "exports").exists():
        shutil.copytree(Path(__file__).with_name("exports"), folder / "exports")

    agent = create_agent(tools=builtin_tools(folder, yes=True, only=["list_dir", "sql", "chart"]))
    state = agent.invoke({"messages": TASK})
    for step in state["steps"]:
        print(f"{step['n']}. {step['action']['tool']}\n{step['observation']}\n")
    print(Report.model_validate(state["report"]).render())


if __name__ == "__main__":
    main()
