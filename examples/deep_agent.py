"""A deepagents agent, unchanged but for one middleware. It needs `pip install deepagents`.

The model comes from REACT_MODEL, REACT_BASE_URL and REACT_API_KEY.

python examples/deep_agent.py contracts "What is the rent?"
"""

import os
import sys

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from langchain_openai import ChatOpenAI

from react_loop import Guards, Report


def main(folder: str, question: str) -> None:
    model = ChatOpenAI(
        model=os.environ["REACT_MODEL"],
        base_url=os.environ.get("REACT_BASE_URL"),
        api_key=os.environ["REACT_API_KEY"],
    )
    files = FilesystemBackend(root_dir=folder, virtual_mode=True)
    agent = create_deep_agent(model, backend=files, middleware=[Guards()])
    out = agent.invoke({"messages": question})
    print(Report.model_validate(out["report"]).render())


if __name__ == "__main__":
    main(*sys.argv[1:])
