"""Our guards as one middleware for LangChain's own agent. They call the same rules as the nodes do."""
