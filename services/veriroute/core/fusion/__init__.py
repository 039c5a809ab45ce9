"""From votes to the probability that each candidate is true."""
