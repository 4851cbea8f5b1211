"""No loop: one search for the question, then one answer."""


def solve(task, trial):
    passages = trial.observe("search", {"query": task})
    system = f"Answer the question from the passages. {trial.instructions}".strip()
    return trial.ask([("system", system), ("user", f"Passages:\n{passages}\n\nQuestion: {task}")]).strip()
