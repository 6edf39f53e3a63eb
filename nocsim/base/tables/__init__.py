"""Reading text tables as people save them, and writing CSV files."""

from nocsim.base.tables.writer import check_csv_target, write_csv

__all__ = ["check_csv_target", "write_csv"]
