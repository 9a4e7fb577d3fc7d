"""Holds the engine and the analytic models to worked examples, to theory, and beside published figures."""
