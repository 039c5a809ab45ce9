"""What the documents, taken together, show of their attributes and systems. It needs no labels."""
