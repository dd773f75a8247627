"""Settings: their shape and defaults (`schema`), and where they come from (`loading`)."""
