"""Judging one connection: its state so far, and the findings that the rules make of each entry."""
