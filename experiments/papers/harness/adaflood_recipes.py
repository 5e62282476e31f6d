"""The settings that several of the AdaFlood paper's experiments share."""

from dataclasses import replace

from experiments.papers.harness.catalogue import CIFAR_SAMPLE, CIFAR_STAND_IN, FASHION
from experiments.papers.harness.design import Training, flooding, steps
from experiments.papers.harness.networks import TableMLP, TableResNet
from experiments.papers.harness.optimisers import Optimiser

L2 = 1e-4
LEVELS, GAMMAS = (*steps(0.01, 0.1, 0.01), *steps(0.15, 1, 0.05)), steps(0.05, 0.95, 0.05)


def with_l2(training: Training) -> Training:
    return replace(training, optimiser=replace(training.optimiser, weight_decay=L2))


SGD = Optimiser("sgd", 0.1, milestones=(60, 120, 180, 240), factor=0.2)
RESNET18 = Training("resnet18", SGD, 300, 128, dropout=0.0, augment=("crop", "flip"))
IMAGE_METHODS = flooding(LEVELS, GAMMAS, folds=10, retrain="stages/2")
IMAGE_ASSUMPTIONS = (
    "Batches of 128, momentum 0.9, no dropout, and the ResNet stem that is usual for 32 pixels.",
    "Early stopping keeps the epoch with the best validation accuracy out of all.",
    "Fine-tuned auxiliaries use the main model's optimiser and schedule.",
)

ADAM = Optimiser("adamw", 1e-3)
TABLE_MODELS = {
    "MLP": Training(TableMLP(), ADAM, 300, 512, patience=40),
    "ResNet": Training(TableResNet(), replace(ADAM, weight_decay=1e-7), 300, 512, patience=40),
}
TABLE_METHODS = flooding(LEVELS, GAMMAS, folds=5)
TABLE_ASSUMPTIONS = (
    "Tables are the numeric versions in the benchmark of Grinsztajn et al., with features made "
    "normal by their quantiles. Each seed sets a random quarter aside as the test set.",
    "Their MLP and ResNet have the benchmark's default sizes, with AdamW at a constant 0.001, a "
    "patience of 40, five auxiliaries, and the grids of the images. b is in standardised units.",
    "The ResNet has layer normalisation, since it overflows with batch normalisation.",
    "Skew-normal errors have the targets' deviation as their scale, and keep their mean. A level "
    "of 0 adds none. Validation and test targets are clean.",
)

# At 0.03, plain training is less accurate, which flatters flooding. At 0.003, it does not fit.
CPU_SGD = Optimiser("sgd", 0.01, L2, milestones=(20, 30), factor=0.2)
CPU_CNN = Training("cnn", CPU_SGD, 40, 64, dropout=0.0, hidden=(16, 32))
CPU_IMAGE_METHODS = flooding(
    (0.01, 0.03, 0.1, 0.3, 1.0), (0.05, 0.25, 0.5, 0.75, 0.95), folds=10, retrain="hidden"
)
IMAGE_CUTS = (
    CIFAR_STAND_IN,
    "A CNN of 16 and 32 channels stands in for ResNet-18. It trains for 40 epochs with L2 and "
    "without augmentation. Ten auxiliaries retrain its dense layers.",
    "The first seed searches five values across each grid, and the others take its choice.",
    IMAGE_ASSUMPTIONS[1],
)

SMALL_FASHION, SMALL_CIFAR = replace(FASHION, rows=1500), replace(CIFAR_SAMPLE, rows=2000)
SMALL_SGD = Optimiser("sgd", 0.03, milestones=(18,), factor=0.2)
SMALL_CNN = Training("cnn", SMALL_SGD, 25, 64, dropout=0.0, hidden=(8, 16))
SMALL_MLP = Training("mlp", ADAM, 30, 128, dropout=0.0, hidden=(128, 128))
SMALL_IMAGE_METHODS = flooding((0.03, 0.2), (0.25, 0.75), folds=3)
IMAGE_SUBSTITUTIONS = (
    "1,500 images of Fashion-MNIST and 2,000 of CIFAR-10, of which a fifth validate. The test sets "
    "are Fashion-MNIST's own and 2,000 other CIFAR-10 images.",
    "A CNN of 8 and 16 channels for 25 epochs, without augmentation, so that its training loss "
    "reaches the flood levels.",
    "Two values in each grid, and three auxiliaries from scratch.",
)
SMALL_TABLE_MODELS = {
    "MLP": Training(TableMLP(64, 3), replace(ADAM, rate=3e-3), 60, 256, patience=12),
    "ResNet": Training(TableResNet(24, 2), replace(ADAM, rate=3e-3), 40, 256, patience=8),
}
SMALL_NOISY_METHODS = flooding((0.005, 0.1, 0.6), (0.1, 0.5, 0.9), folds=2)
TABLE_SUBSTITUTIONS = (
    "For tables, an MLP of three layers of 64 and a ResNet of two blocks of 24, for at most 60 and "
    "40 epochs. Their noise is as at the paper's size.",
    "Three values in each grid, and two auxiliaries.",
)
