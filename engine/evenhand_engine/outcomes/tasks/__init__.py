"""The tasks. Each module has the name of its task, and names its class in `TASK`."""
