"""Analyses of a log or a result, each with its model, tables and plot."""
