"""How good each attribute and each system is, with intervals, from gold or from audits."""
