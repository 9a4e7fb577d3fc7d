"""Each module infers one part of the twin from the record."""
