"""The HTTP API, the review page and the overview page."""
