"""Readers that turn files into cases."""
