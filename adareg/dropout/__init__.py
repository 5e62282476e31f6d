"""WordReg on any model: find its dropout sites, and run it under given masks."""

from adareg.dropout.markers import maskable_dropout
from adareg.dropout.regulariser import WordReg, WordRegState, wordreg
from adareg.dropout.sites import Site, dropout_sites, run_with_masks
