"""Faults of the data beyond its labels: near-duplicates, outliers, and slices of many errors.

All run on the host, in NumPy, so they compile nothing.
"""

from adareg.faults.duplicates import Duplicates, find_duplicates
from adareg.faults.outliers import OUTLIER_ABOVE, outlier_scores
from adareg.faults.slices import Slice, find_slices
from adareg.faults.views import Views, views_of
