"""The metrics that services record as they work."""

from prometheus_client import Counter, Histogram

MESSAGES_IN = Counter("veriroute_messages_in", "Messages that a service consumed.", ["service"])
MESSAGES_OUT = Counter("veriroute_messages_out", "Messages that a service sent.", ["service"])
DEAD_LETTERS = Counter("veriroute_dead_letters", "Records and messages refused.", ["service"])
TURN_SECONDS = Histogram(
    "veriroute_turn_seconds", "Time to handle and commit a batch.", ["service"]
)
SOLVE_SECONDS = Histogram("veriroute_solve_seconds", "Time to solve a window's assignment.")
SOLVER_FAILURES = Counter("veriroute_solver_failures", "Windows assigned greedily as CBC failed.")
