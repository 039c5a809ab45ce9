"""From other corpus formats to a data folder."""
