"""The file formats that veriroute reads and writes."""
