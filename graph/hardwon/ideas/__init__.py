"""The idea graph: how new an idea is, and which regions are explored."""
