"""The built-in slowdown models."""
