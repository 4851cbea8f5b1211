"""What a run costs, beside LangChain's create_agent. benchmarks/cost.py is the command."""
