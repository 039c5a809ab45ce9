"""What must hold among a document's values, as evidence on its decisions."""
