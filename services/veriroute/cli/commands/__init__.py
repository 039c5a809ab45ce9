"""One module per command or group. Heavy imports wait until a command runs."""
