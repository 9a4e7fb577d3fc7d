"""One run, its result, and result folders."""
