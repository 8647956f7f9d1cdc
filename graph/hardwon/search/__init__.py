"""Text as search sees it: its vectors, its terms, and how the two are scored together."""
