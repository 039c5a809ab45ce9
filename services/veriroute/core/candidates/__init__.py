"""From a document's reports to its candidates."""
