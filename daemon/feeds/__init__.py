"""Polls RSS, Atom and JSON feeds into the message topics."""
