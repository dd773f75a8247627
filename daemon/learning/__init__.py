"""Decides what each request changes in the lessons log. Nothing here talks to Kafka."""
