"""Any number of labels for each row."""

from adareg.tasks.multilabel.task import MultiLabel
