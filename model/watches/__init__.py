"""Standing queries that alert at once and learn from feedback.

Nothing is imported here, so that reading a configuration does not load numpy.
"""
