"""How results are put before a reader: colours, numbers in words, and short summaries."""
