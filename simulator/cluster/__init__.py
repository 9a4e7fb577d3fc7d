"""The machine, and what a job asks of it."""
