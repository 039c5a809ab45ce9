"""Real servers on loopback, for the tests that need them."""
