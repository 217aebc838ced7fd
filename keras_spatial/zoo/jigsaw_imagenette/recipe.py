"""`keras-spatial train jigsaw_imagenette`. README.md has the hardware, the time and the scores."""

from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
from matplotlib.cbook import get_sample_data

from keras_spatial import datasets, plots, zoo
from keras_spatial.datasets.public import IMAGENETTE
from keras_spatial.models.jigsaw.pretrainer import JigsawPretrainer
from keras_spatial.recipes import Plan, Query, Recipe, Report, Run, warmup_cosine
from keras_spatial.recipes.progress import ProgressBar, track
from keras_spatial.recipes.splitting import split_rows
from keras_spatial.training.optimizers import KernelMuon

STEPS, BATCH_SIZE, LEARNING_RATE = 6000, 64, 4e-3
OWN_STEPS, OWN_BATCH_SIZE, OWN_LEARNING_RATE = 2000, 32, 2e-3
WEIGHT_DECAY = 0.1
DATA = zoo.DataCredit(
    name="Imagenette (fast.ai), ten classes of ImageNet, without its labels",
    terms="ImageNet's terms: non-commercial research and education only",
)


class Jigsaw(Recipe):
    takes_image_size = True

    def plan(self, run: Run) -> Plan:
        model = zoo.load(run.model, pretrained=bool(run.data) and not run.from_scratch)
        size = run.image_size or model.image_size
        if size != model.image_size:
            model.image_size = size
        if run.data is None:
            images = _read(IMAGENETTE.find() / "train", size)
            return self.plan_for(model, images, run)
        images = _read(run.data, size)
        plan = self.plan_for(model, images, run, OWN_STEPS, OWN_BATCH_SIZE, OWN_LEARNING_RATE)
        # The features of a model that goes on from another also come from that one's data.
        terms = zoo.DataCredit().terms if run.from_scratch else zoo.info(run.model).data.terms
        return replace(plan, data=zoo.DataCredit(name=run.data.resolve().name, terms=terms))

    def plan_for(
        self,
        model: JigsawPretrainer,
        images: np.ndarray,
        run: Run,
        steps: int = STEPS,
        batch_size: int = BATCH_SIZE,
        learning_rate: float = LEARNING_RATE,
    ) -> Plan:
        steps = run.steps or steps
        rate = warmup_cosine(learning_rate, steps, 100)
        model.compile(KernelMuon(rate, weight_decay=WEIGHT_DECAY, ns_steps=3, adam_lr_ratio=0.5))
        training, held_out = split_rows(images, run.data or Path(DATA.name))
        tiles = keras.ops.convert_to_numpy(model.tiles(np.asarray(images[training[:12]])))
        orders = np.random.default_rng(0).choice(model.permutations, len(tiles))
        preview = plots.patches(tiles[np.arange(len(tiles))[:, None], orders])
        show = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: plots.save(preview, run.out / "puzzles.png")
        )

        def batch(rng: np.random.Generator, _: int) -> tuple[np.ndarray]:
            return (np.asarray(images[rng.choice(training, min(batch_size, len(training)))]),)

        return Plan(model, batch, steps, DATA, (np.asarray(images[held_out]), None), [show])

    def evaluate(self, model: JigsawPretrainer, data: Path | None = None) -> dict[str, float]:
        images = _read(data or IMAGENETTE.find() / "val", model.image_size)
        model.compile_default()
        with ProgressBar("Scoring") as bar:
            scores = model.evaluate(images, verbose=0, return_dict=True, callbacks=[bar])
        return {"accuracy": scores["accuracy"]}

    def demo(self, model: JigsawPretrainer, seed: int = 0) -> Report:
        photo = Path(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
        return _solve(model, [photo] * 4, seed)

    def predict(self, model: JigsawPretrainer, query: Query) -> Report:
        query.refuse_questions()
        return _solve(model, query.picture_files(), size=query.image_size)

    def golden_inputs(self) -> np.ndarray:
        y, x = np.mgrid[:96, :96]
        rings = np.sin(np.hypot(y - 40, x - 50)[..., None] / [3, 5, 8]) * 100 + 128
        table = datasets.jigsaw_permutations(1000)
        return np.array([datasets.shuffle_cells(rings, order) for order in table[:4]], "uint8")


def _read(folder: Path, size: tuple[int, int]) -> np.ndarray:
    return datasets.read_images(folder, size, split="all", images_only=True, progress=track).images


def _solve(
    model: JigsawPretrainer, files: list[Path], seed: int = 0, size: tuple[int, int] | None = None
) -> Report:
    """Shuffle each picture, and let the model put it back."""
    images = [datasets.read_image(file, size or model.image_size, crop=True) for file in files]
    orders = np.random.default_rng(seed).choice(model.permutations, len(files))
    puzzles = np.array([*map(datasets.shuffle_cells, images, orders)])
    solved, lines = model.reassemble(puzzles), []
    for file, image, order, solution in zip(files, images, orders, solved, strict=True):
        is_right = np.array_equal(solution, datasets.shuffle_cells(image, np.sort(order)))
        lines.append(f"{file.name}  {order.tolist()}  {'solved' if is_right else 'not solved'}")
    shown = [image for pair in zip(puzzles, solved, strict=True) for image in pair]
    titles = ["shuffled", "reassembled"] * len(files)
    return Report(lines, lambda: plots.image_grid(np.array(shown), 4, titles=titles, inches=2))


RECIPE = Jigsaw()
