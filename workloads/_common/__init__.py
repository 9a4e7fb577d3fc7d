"""Helpers that the packages of schedsim share. None of them is public."""
