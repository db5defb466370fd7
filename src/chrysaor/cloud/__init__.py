"""What runs in a cloud: the agent, its engine and its store."""
