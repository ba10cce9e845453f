"""What kind a column is, judged from its distinct cells."""
