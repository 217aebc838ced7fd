"""Trains the paper's configuration on CLEVR v1.0 (cs.stanford.edu/people/jcjohns/clevr).

python examples/clevr.py CLEVR_v1.0

The whole set needs a GPU for days. This recipe has been run only on a few of its pictures.
"""

import argparse
from pathlib import Path

import keras

import keras_spatial as ks
from keras_spatial.recipes import warmup_cosine

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--epochs", type=int, default=300)
parser.add_argument("--batch-size", type=int, default=64, help="pictures, of ten questions each")
parser.add_argument("--score-on", default="val", choices=["train", "val"])
parser.add_argument("--out", type=Path, default=Path("runs/clevr"))
options = parser.parse_args()

keras.utils.set_random_seed(0)
train = ks.datasets.read_clevr(options.data, "train", batch_size=options.batch_size)
train.workers = 4
model = ks.models.relation_vqa(
    design="paper",
    image_size=128,
    vocabulary=train.vocabulary,
    question_length=48,
    labels=train.labels,
    lstm_units=128,
    g_units=(256, 256, 256, 256),
    f_units=(256, 256),
    dropout=0.5,
)
# Without a long warm-up the model settles for what the question alone tells, at about 65% or less.
steps = options.epochs * len(train)
model.compile_default(warmup_cosine(5e-4, steps, warmup_steps=steps // 10))
resume = keras.callbacks.BackupAndRestore(f"{options.out}_backup")
model.fit(train, epochs=options.epochs, callbacks=[resume], verbose=2)

scored = ks.datasets.read_clevr(options.data, options.score_on)
scores = {f"{options.score_on}_accuracy": model.evaluate(scored, verbose=0)[1]}
print(scores)
credit = ks.zoo.DataCredit(name="CLEVR v1.0 (Johnson et al.)", terms="CC BY 4.0")
ks.zoo.save(model, options.out, task="Answers CLEVR's questions", metrics=scores, data=credit)
