"""How answers are recorded, and how they are matched to a document as it is today."""
