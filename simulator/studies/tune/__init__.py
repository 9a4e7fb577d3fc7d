"""A search for the best settings, confirmed on a later period."""
