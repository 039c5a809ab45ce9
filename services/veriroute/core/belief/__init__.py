"""From priors and verdicts to facts."""
