"""The service that refines priors with text, and the stores and programs behind its encoder."""
