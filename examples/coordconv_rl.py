"""An actor-critic agent (PPO) on MinAtar games, with a CoordConv trunk and with a plain one.

pip install gymnasium minatar
python examples/coordconv_rl.py
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import keras
import numpy as np
from keras import layers, ops
from minatar.gym import register_envs

import keras_spatial as ks

TRUNKS = {"CoordConv": ks.layers.CoordConv, "plain": layers.Conv2D}
PLAYERS, HORIZON = 64, 32  # games at once, and their steps between updates
DISCOUNT, SMOOTHING, CLIP, ENTROPY = 0.99, 0.9, 0.2, 0.01
PASSES, BATCHES = 3, 4
LONGEST_GAME = 2500

Policy = Callable[[np.ndarray], np.ndarray]
"""From screens to a row for each: the actions' logits, and then the screen's value."""


def make_games(name: str, count: int) -> gymnasium.vector.VectorEnv:
    return gymnasium.vector.SyncVectorEnv(
        [lambda: gymnasium.make(f"MinAtar/{name}-v1", LONGEST_GAME, disable_env_checker=True)]
        * count,
        autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP,
    )


def make_agent(games: Any, convolution: type, updates: int) -> keras.Model:
    screen = keras.Input(games.single_observation_space.shape)
    x = convolution(16, 3, activation="relu")(screen)
    x = layers.Dense(128, "relu")(layers.Flatten()(x))
    undecided = keras.initializers.RandomNormal(stddev=0.01)
    outputs = layers.Dense(int(games.single_action_space.n) + 1, kernel_initializer=undecided)(x)
    agent = keras.Model(screen, outputs)
    rate = keras.optimizers.schedules.PolynomialDecay(2e-3, updates * PASSES * BATCHES, 0.0)
    agent.compile(keras.optimizers.Adam(rate, global_clipnorm=0.5), ppo_loss)
    return agent


def ppo_loss(targets: Any, outputs: Any) -> Any:
    action, old_log_chance, advantage, value = ops.unstack(targets, 4, axis=-1)
    logs = ops.log_softmax(outputs[:, :-1])
    taken = ops.one_hot(ops.cast(action, "int32"), logs.shape[-1])
    ratio = ops.exp(ops.sum(logs * taken, axis=-1) - old_log_chance)
    gain = ops.minimum(ratio * advantage, ops.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
    entropy = -ops.sum(ops.exp(logs) * logs, axis=-1)
    return 0.25 * ops.square(outputs[:, -1] - value) - gain - ENTROPY * entropy


def play(games: Any, policy: Policy, seed: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield screens, actions, their log chances, values, rewards, and which games ended."""
    rng, (screens, _) = np.random.default_rng(seed), games.reset(seed=seed * PLAYERS)
    while True:
        seen = screens.astype("float32")
        outputs = policy(seen)
        logs = outputs[:, :-1] - np.logaddexp.reduce(outputs[:, :-1], axis=1, keepdims=True)
        actions = (logs + rng.gumbel(size=logs.shape)).argmax(-1)
        screens, rewards, lost, cut_short, _ = games.step(actions)
        chosen = logs[np.arange(len(logs)), actions]
        yield seen, actions, chosen, outputs[:, -1], rewards, lost | cut_short


def train(agent: keras.Model, games: Any, updates: int, seed: int) -> list[float]:
    """Return the points per finished game during each update."""
    steps, rng = play(games, agent.predict_on_batch, seed), np.random.default_rng(seed)
    last, points, curve = next(steps), np.zeros(PLAYERS), [0.0]
    for _ in range(updates):
        rollout = [last, *(next(steps) for _ in range(HORIZON))]
        last = rollout[-1]  # only its value counts now
        screens, actions, logs, values, rewards, ended = map(np.array, zip(*rollout, strict=True))
        advantages, finished = np.zeros_like(values), []
        for t in reversed(range(HORIZON)):
            ahead = DISCOUNT * ~ended[t] * (values[t + 1] + SMOOTHING * advantages[t + 1])
            advantages[t] = rewards[t] + ahead - values[t]
        for t in range(HORIZON):
            points += rewards[t]
            finished += points[ended[t]].tolist()
            points[ended[t]] = 0
        curve.append(float(np.mean(finished or curve[-1])))

        scaled = (advantages - advantages[:-1].mean()) / (advantages[:-1].std() + 1e-6)
        targets = np.stack([actions, logs, scaled, advantages + values], -1, dtype="float32")
        x, y = np.concatenate(screens[:-1]), np.concatenate(targets[:-1])
        for _ in range(PASSES):
            for rows in rng.permutation(len(x)).reshape(BATCHES, -1):
                agent.train_on_batch(x[rows], y[rows])
    return curve[1:]


def score(games: Any, policy: Policy, seed: int) -> float:
    """The mean points of one new game for each player."""
    points, playing = np.zeros(PLAYERS), np.ones(PLAYERS, bool)
    for *_, rewards, ended in play(games, policy, 1000 + seed):
        points, playing = points + rewards * playing, playing & ~ended
        if not playing.any():
            break
    return float(points.mean())


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["Breakout", "SpaceInvaders"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--frames", type=int, default=500_000)
    parser.add_argument("--out", type=Path, default=Path("runs"))
    parser.add_argument("--smoke", action="store_true", help="only check that it runs")
    options = parser.parse_args(arguments)
    if options.smoke:
        options.games, options.seeds, options.frames = ["Breakout"], [0], PLAYERS * HORIZON
    updates = options.frames // (PLAYERS * HORIZON)

    register_envs()
    for name in options.games:
        games, curves = make_games(name, PLAYERS), {trunk: [] for trunk in TRUNKS}
        chance = np.zeros((PLAYERS, games.single_action_space.n + 1))
        print(f"{name}, at random: {score(games, lambda _, x=chance: x, 0):.1f}", flush=True)
        for trunk, convolution in TRUNKS.items():
            for seed in options.seeds:
                keras.utils.set_random_seed(seed)
                agent = make_agent(games, convolution, updates)
                curves[trunk].append(train(agent, games, updates, seed))
                points = score(games, agent.predict_on_batch, seed)
                print(f"{name}, {trunk}, seed {seed}: {points:.1f}", flush=True)
        figure = ks.plots.comparison(curves, options.frames, "frames", f"points in {name}")
        ks.plots.save(figure, options.out / f"coordconv_rl_{name.lower()}.png")


if __name__ == "__main__":
    main()
