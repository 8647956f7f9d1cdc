"""Importing and exporting. Files are read and written on the caller's side, so all of it works through a server too."""
