"""Review by spreadsheet: questions go out as a workbook, and the same file brings the answers."""
