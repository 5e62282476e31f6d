import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

from adareg import faults
from adareg.config import ReadOptions
from adareg.io.opening import open_source
from tests.faults.examples import sentences


def outliers_in(data, features=None):
    source = open_source(data, ReadOptions())
    columns = source.table.names if isinstance(data, pd.DataFrame) else ()
    scores = faults.outlier_scores(faults.views_of([source], columns, features=features))
    return None if scores is None else np.flatnonzero(scores > faults.OUTLIER_ABOVE).tolist()


@pytest.mark.parametrize("shape", [(1000, 1), (1000, 2), (1000, 5), (1000, 100), (120, 300)])
def test_normal_data_has_hardly_any(shape):
    assert len(outliers_in(np.random.default_rng(0).normal(size=shape))) <= shape[0] / 250


def test_a_wrong_unit_and_a_broken_correlation_stand_out():
    rng = np.random.default_rng(0)
    rows = 10 + rng.normal(size=(600, 1)) + 0.05 * rng.normal(size=(600, 4))
    rows[3, 0], rows[5] = 1000, [11, 9, 11, 9]
    assert {3, 5} <= set(found := outliers_in(rows)) and len(found) <= 4


def test_outliers_that_resemble_each_other_do_not_hide():
    points = np.random.default_rng(0).normal(size=(3500, 8))  # More than the pool holds.
    points[:40] = 8 + points[:40] / 2
    assert set(range(40)) <= set(found := outliers_in(points)) and len(found) <= 48


def test_another_script_and_an_empty_text_stand_out():
    texts = [*sentences(300), "это совсем другой язык и другие буквы в этой строке", None]
    assert outliers_in(pd.DataFrame({"text": texts})) == [300, 301]


def test_static_and_a_blank_image_stand_out():
    rng = np.random.default_rng(0)
    images = (128 + 300 * gaussian_filter(rng.normal(size=(200, 16, 16)), (0, 2, 2))).clip(0, 255)
    images[7], images[9] = rng.integers(256, size=(16, 16)), 0
    assert outliers_in(images.astype(np.uint8)) == [7, 9]


def test_an_encoders_features_show_what_the_wording_does_not():
    rng, frame = np.random.default_rng(0), pd.DataFrame({"text": sentences(300)})
    features = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 100))
    features[11] = 2 * rng.normal(size=100)
    assert not outliers_in(frame) and 11 in outliers_in(frame, features)


def test_too_few_rows_or_equal_ones_get_no_scores():
    assert outliers_in(np.eye(20)) is None and outliers_in(np.ones((100, 3))) is None
