"""Models of how labels go wrong, fitted to held-out predictions: arrays in, arrays out."""

from adareg.noise.annotations import Annotations, Votes
from adareg.noise.calibration import fit_sharpness
from adareg.noise.estimate import Annotators, NoiseEstimate, NoiseModel
from adareg.noise.models import NOISE_MODELS, estimate_from, estimate_noise
from adareg.noise.outliers import contamination
