"""`gampo demo`. The messages in sample.tsv are model-written and model-labelled."""
