"""Pilots that hold a node and divide it among payloads."""
