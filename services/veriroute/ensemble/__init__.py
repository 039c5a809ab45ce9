"""The service that turns snapshots into candidates with priors."""
