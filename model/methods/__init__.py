"""The daemon's models and the published methods that they are compared with, behind one interface."""

from gampo.model.methods.catalog import METHOD_OPTIONS, checked_options, new_method

__all__ = ["METHOD_OPTIONS", "checked_options", "new_method"]
