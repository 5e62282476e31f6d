"""Readers, feature encoding, splits and label noise."""
