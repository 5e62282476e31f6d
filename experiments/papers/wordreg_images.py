"""WordReg, Table 1: plain training, Fraternal Dropout and WordReg on images."""

from dataclasses import replace

import pandas as pd

from experiments.papers.harness import wordreg_recipes as recipes
from experiments.papers.harness.catalogue import (
    CIFAR100,
    CIFAR_SAMPLE,
    CIFAR_STAND_IN,
    IMAGENET,
    IMAGENET_AT_384,
    cifar10n_worst,
)
from experiments.papers.harness.design import (
    PLAIN,
    Design,
    Grid,
    Method,
    Setup,
    Training,
    both_solvers,
    wordreg,
)
from experiments.papers.harness.figures import differences
from experiments.papers.harness.optimisers import Optimiser
from experiments.papers.harness.problems import DataSet
from experiments.papers.harness.smoke import shrunk
from experiments.papers.harness.tables import beside_paper, pooled
from experiments.papers.harness.writing import Report

PUBLISHED = {
    "CIFAR-100, ResNet-34": (78.59, 78.94, 79.85),
    "CIFAR-100, ViT-B/16": (92.55, 92.76, 93.92),
    "CIFAR-100, ViT-L/16": (93.41, 93.73, 94.75),
    "ImageNet, ResNet-34": (75.14, 75.54, 76.41),
    "ImageNet, ViT-B/16": (83.86, 84.03, 84.54),
    "ImageNet, ViT-L/16": (85.12, 85.36, 86.05),
}
VITS = {
    "ViT-B/16": "google/vit-base-patch16-224-in21k",
    "ViT-L/16": "google/vit-large-patch16-224-in21k",
}


def setup(name: str, data: DataSet, training: Training, seeds: int, fraternal: Grid) -> Setup:
    assert training.dropout
    methods = (
        PLAIN,
        Method("fraternal", "fraternal", mu=fraternal),
        wordreg((0.6,), training.dropout),
    )
    return Setup(name, recipes.with_validation(data, data.rows), training, methods, seeds)


TUNING = Optimiser("sgd", 0.01, decay="cosine", warm_up=0.05, clip=1.0)
VIT = Training("", TUNING, 114, 512, None, 0.1, (), ("crop", "flip"), image_size=384, accumulate=16)
LONG = replace(recipes.SGD, milestones=(30, 60))
IMAGENET_RESNET = replace(recipes.RESNET34, optimiser=LONG, epochs=90, batch_size=256)
GRID = (0.001, 0.01, 0.1)
PAPER = (
    setup("CIFAR-100, ResNet-34", CIFAR100, recipes.RESNET34, 3, GRID),
    *(setup(f"CIFAR-100, {k}", CIFAR100, replace(VIT, model=v), 3, GRID) for k, v in VITS.items()),
    setup("ImageNet, ResNet-34", IMAGENET, IMAGENET_RESNET, 1, GRID),
    *(
        setup(f"ImageNet, {name}", IMAGENET_AT_384, replace(VIT, model=model, epochs=9), 1, GRID)
        for name, model in VITS.items()
    ),
)
ASSUMPTIONS = (
    *recipes.RESNET_ASSUMPTIONS,
    "On ImageNet, ResNet-34 trains for 90 epochs on central squares that the crop only shifts.",
    "The ViTs start from ImageNet-21k weights at 384 pixels, with SGD at 0.01 for about 10,000 "
    "steps of 512, or on ImageNet 20,000, in 16 parts. Both their drop rates are 0.1.",
    "The validation images choose Fraternal Dropout's weight from 0.001, 0.01 and 0.1.",
)

FITTING = Optimiser("adamw", 2e-3, decay="cosine")
WIDER_CNN = Training("cnn", FITTING, 60, 64, dropout=recipes.RATE, hidden=(16, 32))
CLEAN = Setup("CIFAR-10", CIFAR_SAMPLE, WIDER_CNN, (PLAIN, *both_solvers((0.6,), recipes.RATE)), 3)
CPU = CLEAN, replace(CLEAN, name="CIFAR-10N", crowd_labels=cifar10n_worst)
CUTS = (
    CIFAR_STAND_IN,
    "A CNN of 16 and 32 channels stands in for ResNet-34. It trains for 60 epochs with Adam and "
    "without augmentation. Both drop rates are 0.3, and Fraternal Dropout is left out.",
    recipes.SOLVER_ASSUMPTION,
)

ADAM = Optimiser("adamw", 3e-3, decay="cosine")
CNN = Training("cnn", ADAM, 20, 64, dropout=recipes.RATE, hidden=(8, 16))
SMALL = setup("CIFAR-100, ResNet-34", replace(CIFAR_SAMPLE, rows=2000), CNN, 5, (0.01,))
SUBSTITUTIONS = (
    "A CNN of 8 and 16 channels for 20 epochs on 2,000 CIFAR-10 images stands in for ResNet-34. "
    "Another 2,000 are the test set.",
    "No augmentation, and Fraternal Dropout's weight is 0.01.",
    "ImageNet and the ViTs are left out. In the time, even a pretrained ResNet-18 stays near 20%.",
    recipes.SOLVER_ASSUMPTION,
)
SIZES = {
    "paper": Design(PAPER, ASSUMPTIONS),
    "cpu": Design(CPU, CUTS),
    "small": Design((SMALL,), SUBSTITUTIONS),
    "smoke": shrunk(SMALL),
}


def report(results: pd.DataFrame) -> Report:
    tables = {
        "Test accuracy, %": beside_paper(results, "accuracy", PUBLISHED),
        "All set-ups together": pooled(results, "accuracy"),
        "Test NLL": beside_paper(results, "nll", {}, scale=1, digits=3),
    }
    return Report(tables, {"accuracy": differences(results, "accuracy", "accuracy", PUBLISHED)})
