"""A worksheet whose cost follows its filled cells.

XlsxWriter visits every column of every row, which takes minutes where each object has keys of its
own. It has no option against that, so this replaces one of its private methods.
"""

from xlsxwriter.worksheet import Worksheet


class SparseWorksheet(Worksheet):  # type: ignore[misc]
    """For `constant_memory` workbooks, whose rows have neither formats nor comments."""

    previous_row: int

    def _write_single_row(self, current_row_num: int = 0) -> None:
        row, self.previous_row = self.previous_row, current_row_num
        if cells := self.table.pop(row, None):
            self._write_row(row, None)
            for column in sorted(cells):
                self._write_cell(row, column, cells[column])
            self._xml_end_tag("row")
