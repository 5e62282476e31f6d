"""Small models, written as a user would write them."""

from flax import linen, nnx


class NNXNet(nnx.Module):
    def __init__(self, rngs, rate=0.2, batch_norm=False, outputs=3):
        self.first = nnx.Linear(4, 10, rngs=rngs)
        self.norm = nnx.BatchNorm(10, momentum=0.8, rngs=rngs) if batch_norm else None
        self.drop1 = nnx.Dropout(rate, rngs=rngs)
        self.second = nnx.Linear(10, 6, rngs=rngs)
        self.drop2 = nnx.Dropout(rate, rngs=rngs)
        self.head = nnx.Linear(6, outputs, rngs=rngs)

    def __call__(self, x):
        x = self.first(x)
        x = self.drop1(nnx.tanh(self.norm(x) if self.norm else x))
        return self.head(self.drop2(nnx.tanh(self.second(x))))


class LinenNet(linen.Module):
    rate: float = 0.2
    batch_norm: bool = False

    @linen.compact
    def __call__(self, x, train):
        x = linen.Dense(10)(x)
        if self.batch_norm:
            x = linen.BatchNorm(use_running_average=not train, momentum=0.8)(x)
        x = linen.Dropout(self.rate, deterministic=not train)(linen.tanh(x))
        x = linen.Dropout(self.rate)(linen.tanh(linen.Dense(6)(x)), deterministic=not train)
        return linen.Dense(3)(x)
