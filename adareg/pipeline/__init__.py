"""From the user's data to a model, a list of rows to check, and a report."""
