"""Convolution as matrix products. On a CPU, its gradient takes a fraction of the time of XLA's."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from numpy.polynomial import polynomial

from adareg.models.forms import HasForms, unfused
from adareg.models.pixels import windows

TILE = 4  # The side of the outputs that Winograd's algorithm finds at once.
POINTS = (0.0, 1.0, -1.0, 0.5, -2.0)  # These round less than the usual 0, 1, -1, 2 and -2.
MIN_TILED_CHANNELS = 16  # With fewer, its transforms cost more than they save,
MIN_TILES = 32  # and so does transforming the kernel for fewer tiles than this.
EXACT = jax.lax.Precision.HIGHEST  # The transforms would magnify an accelerator's usual rounding.


class Conv(nnx.Conv, HasForms):
    """Has an odd, square kernel and no bias, and pads with zeros."""

    def __init__(
        self, inputs: int, outputs: int, size: int, stride: int, rngs: nnx.Rngs, **options: Any
    ) -> None:
        self.stride = stride
        margin = size // 2  # "SAME" pads strided layers on one side, unlike PyTorch.
        options |= {"padding": margin, "use_bias": False}
        super().__init__(inputs, outputs, (size, size), stride, rngs=rngs, **options)

    def __call__(self, images: jax.Array) -> jax.Array:  # type: ignore[override]
        if self.native:
            return super().__call__(images)
        dtype = self.dtype or self.kernel.dtype
        images, kernel = images.astype(dtype), self.kernel[...].astype(dtype)
        size = len(kernel)
        if size == 3 and self.stride == 1 and _suits_winograd(images):
            return _winograd(images, kernel)
        cut = windows(images, size, self.stride, size // 2, taps_first=False)
        matrix = jax.lax.collapse(kernel, 0, 3)
        return (cut.reshape(-1, len(matrix)) @ matrix).reshape(*cut.shape[:3], -1)


def _suits_winograd(images: jax.Array) -> bool:
    batch, height, width, channels = images.shape
    tiles = batch * -(-height // TILE) * -(-width // TILE)
    pays = channels >= MIN_TILED_CHANNELS and tiles >= MIN_TILES and min(height, width) > TILE / 2
    # The transforms magnify rounding errors, which bfloat16 has no digits to spare for.
    return pays and images.dtype != jnp.bfloat16


def _winograd(images: jax.Array, kernel: jax.Array) -> jax.Array:
    """Lavin and Gray's F(4x4, 3x3): 36 products for 16 outputs, in place of 144."""
    _, height, width, channels = images.shape
    of_images, of_kernel, of_products = _transforms()
    cut = windows(images, TILE + 2, TILE, 1, taps_first=True)
    taps, batch, rows, columns, _ = cut.shape
    left = _times(of_images, cut.reshape(taps, -1)).reshape(taps, -1, channels)
    right = _times(of_kernel, kernel.reshape(9, -1)).reshape(taps, channels, -1)
    tiles = _times(of_products, jnp.matmul(left, right, precision=EXACT).reshape(taps, -1))

    def joined(tiles: jax.Array) -> jax.Array:
        whole = tiles.transpose(2, 3, 0, 4, 1, 5).reshape(batch, rows * TILE, columns * TILE, -1)
        return whole[:, :height, :width]

    return unfused(joined, tiles.reshape(TILE, TILE, batch, rows, columns, -1))


def _times(matrix: np.ndarray, x: jax.Array) -> jax.Array:
    """`matrix @ x`, whose gradient has no transposed left side, which is slower on a CPU."""
    product = jax.custom_jvp(lambda x: jnp.matmul(matrix, x, precision=EXACT))
    product.defjvps(
        lambda change, *_: jax.lax.dot_general(matrix.T, change, (([0], [0]), ([], [])), EXACT)
    )
    return product(x)


def _transforms() -> list[np.ndarray]:
    """Toom-Cook multiplication at the points and at infinity, transposed, along both axes."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([polynomial.polyvander(POINTS, terms - 1), np.eye(terms)[-1]])

    along_one = np.linalg.inv(evaluation(TILE + 2)).T, evaluation(3), evaluation(TILE).T
    return [np.kron(each, each).astype(np.float32) for each in along_one]
