"""Readers for the text formats that hosts and policies use."""
