"""Short ways to write the steps that the rules read."""


def step(tool, args, observation, **fields):
    """A string for `args` is the tool's usual first argument."""
    if isinstance(args, str):
        first = {"shell": "command", "search": "query", "grep": "pattern", "calculator": "expression"}
        args = {first.get(tool, "path"): args}
    base = {"turn": 1, "n": 0, "thought": "", "ok": True, "next": "continue"}
    return {**base, "action": {"tool": tool, "args": args}, "observation": observation, **fields}


def failed(tool, args, observation, failure="error", **fields):
    return step(tool, args, observation, ok=False, failure=failure, **fields)


def read(observation, path="notes.txt", **fields):
    return step("read_file", path, observation, effect="read_only", **fields)


def wrote(path, content, observation="ok", **fields):
    return step("write_file", {"path": path, "content": content}, observation, **fields)


def numbered(*steps):
    return [{**item, "n": item["n"] or n} for n, item in enumerate(steps, 1)]
