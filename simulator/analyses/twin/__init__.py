"""Fits a twin of a site to its log. docs/guides/twin.md gives the rules and their reasons."""
