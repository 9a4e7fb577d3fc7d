"""Queue orders, and the kinds of backfill."""
