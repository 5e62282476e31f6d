from experiments.bench_masks import divergences_reached
from experiments.reference_mlp import load_examples


def test_the_solvers_find_far_worse_masks_than_chance(fashion_mnist):
    reached = divergences_reached(load_examples(), ["random", "dual", "ascent"])
    random, dual, ascent = (values[0] for values in reached.values())
    assert dual >= 3 * random
    assert ascent >= 10 * random
