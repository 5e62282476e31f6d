"""The benchmark of WordReg against R-Drop on clean data."""
