"""What the program tells of its work: logs, metrics and progress."""
