"""The running daemon: one worker thread for each loop, and what they share."""
