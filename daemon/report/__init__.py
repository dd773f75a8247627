"""Shows the results of an evaluation: in the terminal, as JSON and as one self-contained HTML page."""
