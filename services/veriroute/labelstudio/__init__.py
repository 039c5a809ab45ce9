"""Label Studio as an agent, by files: tasks go out as its import, verdicts come in its export."""
