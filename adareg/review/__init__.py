"""Checking a run's suspects, on a page or from Python, in an order that learns from each answer."""

from adareg.review.api import Review
from adareg.review.material import Material
from adareg.review.session import Progress, Session
