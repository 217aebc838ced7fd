"""Trains a detector to find blood cells in BCCD (github.com/Shenggan/BCCD_Dataset).

python examples/bccd.py BCCD_FOLDER [--start imagenet]

It starts from the MNIST detector, from the jigsaw backbone, or with keras-hub from a ResNet-18
that is pretrained on ImageNet.
"""

import argparse
from pathlib import Path

import keras

import keras_spatial as ks

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--start", choices=["mnist", "imagenet", "jigsaw"], default="mnist")
parser.add_argument("--untrained", action="store_true", help="the control: no pretrained weights")
parser.add_argument("--epochs", type=int, default=25)
parser.add_argument("--rate", type=float, default=2e-3)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", type=Path, default=Path("runs/bccd"))
parser.add_argument("--tune", action="store_true", help="train on train, and score on val")
options = parser.parse_args()
seen, unseen = ("train", "val") if options.tune else ("trainval", "test")
keras.utils.set_random_seed(options.seed)

train = ks.datasets.read_boxes(
    options.data, split=seen, flip="both", scale=(0.8, 1.25), seed=options.seed
)
test = ks.datasets.read_boxes(options.data, train.image_size, split=unseen)

if options.start == "mnist":
    model = ks.zoo.load("faster_rcnn_mnist", not options.untrained, labels=train.labels)
elif options.start == "jigsaw":
    backbone = ks.zoo.load("jigsaw_imagenette", not options.untrained).backbone
    model = ks.models.faster_rcnn(labels=train.labels, backbone=backbone)
else:
    import keras_hub

    resnet = keras_hub.models.ImageClassifier.from_preset(
        "hf://timm/resnet18.a1_in1k", load_weights=not options.untrained
    )
    backbone = ks.models.as_backbone(resnet, ["P3", "P4"])
    model = ks.models.faster_rcnn(labels=train.labels, backbone=backbone)
steps = options.epochs * len(train)
model.compile_default(ks.training.warmup_cosine(options.rate, steps, warmup_steps=50))
model.fit(train, epochs=options.epochs, verbose=2)

scores = ks.callbacks.score_detector(model, test)
print(unseen, train.image_size, scores)
ks.zoo.save(model, options.out, task="Object detection of blood cells", metrics=scores)
files = test.files[:4]
figure = ks.plots.boxes(files, model.predict(files), model.labels, columns=2)
ks.plots.save(figure, options.out / "samples.png")
