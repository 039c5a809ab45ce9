"""The scorer: text features, refined priors, agents' rates and the routing paper's affinities."""
