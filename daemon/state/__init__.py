"""The lessons log and what is derived from it: the SQLite file and the models in memory."""
