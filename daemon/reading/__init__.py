"""Bytes from topics and files, turned into documents."""
