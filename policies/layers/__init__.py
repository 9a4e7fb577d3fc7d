"""Policies that wrap another."""
