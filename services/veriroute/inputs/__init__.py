"""From files to records: formats, shapes, checking, and following a folder."""
