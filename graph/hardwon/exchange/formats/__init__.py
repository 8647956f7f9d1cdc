"""One module for each format of file. `exchange/files.py` chooses among those that are read."""
