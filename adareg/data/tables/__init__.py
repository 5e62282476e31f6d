"""Reads tables as people save them, and turns their columns into a network's inputs."""

from adareg.data.tables.encoder import TableEncoder
from adareg.data.tables.frames import table_from_frame
from adareg.data.tables.giveaways import giveaway_warnings
from adareg.data.tables.options import KINDS, ReadOptions
from adareg.data.tables.reader import read_table
from adareg.data.tables.selection import select_features
from adareg.data.tables.table import Column, Table
from adareg.data.tables.writing import write_csv

__all__ = [
    "KINDS",
    "Column",
    "ReadOptions",
    "Table",
    "TableEncoder",
    "giveaway_warnings",
    "read_table",
    "select_features",
    "table_from_frame",
    "write_csv",
]
