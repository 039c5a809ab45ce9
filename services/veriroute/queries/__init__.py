"""Reading a home: status, explain, search and export."""
