"""Small data sets that TFDS builds from the public samples, with its own builders' features."""

import shutil

import numpy as np
import tensorflow_datasets as tfds
from helpers import shared_file, unpacked

# TFDS's own code turns the samples into records. Only the downloads are replaced.
Coco, Voc, Clevr, Imagenette, FashionMnist = map(
    tfds.builder_cls, ("coco", "voc", "clevr", "imagenette", "fashion_mnist")
)


class Sample(tfds.core.GeneratorBasedBuilder):
    """Takes a real builder's features, and each split's examples."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, name, features, splits, **kwargs):
        self.name, self.features, self.splits = name, features, splits
        super().__init__(**kwargs)

    def _info(self):
        return tfds.core.DatasetInfo(builder=self, features=self.features, disable_shuffling=True)

    def _split_generators(self, dl_manager):
        return {name: self._generate_examples(x) for name, x in self.splits.items()}

    def _generate_examples(self, examples):
        return enumerate(examples)


def build(name, features, splits, data_dir, **options):
    builder = Sample(name, features, splits, data_dir=data_dir, **options)
    builder.download_and_prepare()
    return builder


def values(keyed_examples):
    return [example for _, example in keyed_examples]


def coco(data_dir, scratch):
    folder, real = unpacked("coco_sample", scratch), Coco(config="2017", data_dir=scratch)
    examples = values(real._generate_examples(folder, folder, "val2017", "bboxes", None))
    bare = [{**example, "objects": []} for example in examples[:2]]
    splits = {"train": examples, "validation": examples[:4], "test": bare}
    return build("coco_sample", real.info.features, splits, data_dir), folder


def voc(data_dir, scratch):
    folder, real = unpacked("bccd", scratch), Voc(config="2007", data_dir=scratch)
    shutil.copytree(folder, scratch / "VOCdevkit" / "VOC2007")
    objects = dict(real.info.features["objects"].feature.items())
    label = tfds.features.ClassLabel(names=["wbc", "rbc", "platelets"])
    features = tfds.features.FeaturesDict(
        {
            **real.info.features,
            "objects": tfds.features.Sequence({**objects, "label": label}),
            "labels": tfds.features.Sequence(label),
            "labels_no_difficult": tfds.features.Sequence(label),
        }
    )
    splits = {x: values(real._generate_examples(scratch, x))[:6] for x in ("train", "test")}
    return build("bccd_sample", features, splits, data_dir), folder


def clevr(data_dir, scratch):
    folder, real = unpacked("clevr_sample", scratch), Clevr(data_dir=scratch)
    files = (
        folder / "images/train",
        folder / "questions/CLEVR_train_questions.json",
        folder / "none",
    )
    examples = values(real._generate_examples(*map(str, files)))
    unanswered = [{**x, "answer": ""} for x in examples[0]["question_answer"]]
    test = [{**examples[0], "question_answer": unanswered}]
    splits = {"train": examples, "validation": examples[:2], "test": test}
    return build("clevr_sample", real.info.features, splits, data_dir), folder


def imagenette(data_dir, scratch):
    folder, real = unpacked("imagenette_sample", scratch), Imagenette(data_dir=scratch)
    examples = [{"image": x, "label": x.parent.name} for x in sorted(folder.glob("*/*"))[::15]]
    splits = {"train": examples, "validation": examples[::4]}
    return build("imagenette_sample", real.info.features, splits, data_dir), examples


def grey_with_odd_names(data_dir, scratch):
    """MNIST's pictures under Fashion-MNIST's names, one of which is "T-shirt/top"."""
    arrays = np.load(shared_file("mnist.npz"))
    pairs = zip(arrays["x_test"][:20, ..., None], arrays["y_test"][:20], strict=True)
    examples = [{"image": image, "label": label} for image, label in pairs]
    features = FashionMnist(data_dir=scratch).info.features
    splits = {"train": examples}
    return build("grey", features, splits, data_dir, file_format="array_record"), examples
