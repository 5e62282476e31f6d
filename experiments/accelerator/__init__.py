"""One command for a GPU or TPU that is at hand only briefly."""
