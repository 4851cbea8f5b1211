"""Other agents, each set up as fairly as we know how. Each module has `solve(task, trial) -> answer`."""
