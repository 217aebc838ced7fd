"""Many ways to ask each question. `[a|b]` is a choice, and a word in capitals stands for one."""

import functools
import re

import numpy as np

from keras_spatial.datasets.sort_of_clevr_scenes import COLOURS

KINDS = ("shape", "left", "top", "closest", "farthest", "count", "right", "bottom")
"""Sort-of-CLEVR's six, and the opposites of two, which would else be taken for them."""

_PHRASES = {
    "OPENING": (
        "[|||||please tell me |tell me |can you tell me |in this picture |in the image "
        "|how about this, ]"
    ),
    "IT": "the [COLOUR THING|COLOUR THING|THING that is COLOUR|COLOUR [colored|coloured] THING]",
    "THING": "[object|object|thing|one|item|figure|shape]",
    "THINGS": "[objects|objects|things|items|figures]",
    "WHAT": "[what|what|which]",
    "FORM": "[shape|shape|form|kind of shape|type of shape]",
    "EITHER": "[a square or a circle|a circle or a square|round or square|square or circular]",
    "PART": "[||side|half|part|hand side]",
    "PICTURE": "[|||of the picture|of the image|of the scene]",
    "SAME": "[the same|an identical|a matching]",
}
_SHAPE = (
    "WHAT FORM is IT",
    "[what is|what's] the shape of IT",
    "is IT EITHER",
    "WHAT FORM does IT have",
    "IT has WHAT FORM",
    "[name|give|state|identify] the shape of IT",
    "how is IT shaped",
    "look at IT, WHAT FORM is it",
    "shape of IT",
    "IT is EITHER",
    "[name|give|state|identify] the FORM that IT has",
    "there is a COLOUR THING, [what is|what's] its shape",
    "IT is WHAT FORM",
    "[find|locate] IT and [name|give] its FORM",
    "WHAT FORM has IT got",
    "how would you describe the FORM of IT",
    "IT is shaped like what",
    "is IT shaped like EITHER",
    "how does IT look, EITHER",
)
_PLACE = (
    "is IT [on|at|in] the SIDE PART PICTURE",
    "does IT [lie|sit|appear] [on|at|in] the SIDE PART PICTURE",
    "is IT [located|placed|positioned] [on|at|in] the SIDE PART",
    "IT is [on|at|in] the SIDE PART, [true|correct]",
    "does the SIDE [half|part|side] [hold|contain|have] IT",
    "is IT BEYOND the [center|centre|middle]",
    "can IT be [found|seen] [on|at|in] the SIDE PART",
    "look at IT, is it [on|at|in] the SIDE PART",
    "IT SIDE",
    "does IT [lie|sit|appear] BEYOND the [center|centre|middle] PICTURE",
    "is it true that IT is [on|at|in] the SIDE PART",
    "there is a COLOUR THING, is it [on|at|to] the SIDE",
    "[on|at|in] the SIDE PART, is that where IT is",
    "is IT [to|toward|towards] the SIDE",
    "[find|locate] IT, does it [lie|sit] [on|at|in] the SIDE PART",
)
_NEIGHBOUR = (
    "WHAT FORM is [|the THING] RELATION IT",
    "[what is|what's] the shape of the THING [|that is] RELATION IT",
    "is the THING RELATION IT EITHER",
    "WHAT FORM does the THING RELATION IT have",
    "the THING [|that is] RELATION IT has WHAT FORM",
    "[name|give|state|identify] the shape [|of the THING] RELATION IT",
    "WHAT FORM [lies|sits] RELATION IT",
    "look at IT, WHAT FORM is [|the THING] RELATION it",
    "shape RELATION IT",
    "RELATION IT is WHAT FORM",
    "[what is|what's] the shape of the EXTREME THING [to|from] IT",
    "WHAT FORM is the EXTREME [neighbor|neighbour] of IT",
    "how is the THING RELATION IT shaped",
    "[find|locate] the THING RELATION IT and [name|give] its FORM",
    "is the EXTREME [neighbor|neighbour] of IT EITHER",
    "how would you describe the FORM RELATION IT",
    "the THING RELATION IT is shaped like what",
    "the EXTREME THING [to|from] IT has WHAT FORM",
    "how does the EXTREME THING [to|from] IT look, EITHER",
)
_COUNT = (
    "how many THINGS have the shape of IT",
    "how many THINGS have SAME shape as IT",
    "[what is|what's] the number of THINGS [with|that have] the shape of IT",
    "count the THINGS [with|that have] SAME FORM as IT",
    "how many THINGS share the FORM of IT",
    "look at IT, how many THINGS have its shape",
    "how many THINGS are shaped like IT",
    "the shape of IT is shared by how many THINGS",
    "number of THINGS shaped like IT",
    "[give|state] the number of THINGS that share the FORM of IT",
    "how many [shapes|THINGS] like IT are there",
    "there is a COLOUR THING, how many THINGS match its shape",
    "how many THINGS are there with SAME shape as IT",
    "how often does the shape of IT [appear|occur]",
    "[find|locate] IT and count the THINGS with its FORM",
)
_FORMS = {
    "shape": (_SHAPE, {}),
    "left": (_PLACE, {"SIDE": "left", "BEYOND": "[|to the] left of"}),
    "right": (_PLACE, {"SIDE": "right", "BEYOND": "[|to the] right of"}),
    "top": (_PLACE, {"SIDE": "[top|top|upper]", "BEYOND": "[above|higher than]"}),
    "bottom": (_PLACE, {"SIDE": "[bottom|bottom|lower]", "BEYOND": "[below|lower than]"}),
    "closest": (
        _NEIGHBOUR,
        {"RELATION": "[EXTREME to|EXTREME|next to]", "EXTREME": "[closest|nearest]"},
    ),
    "farthest": (
        _NEIGHBOUR,
        {"RELATION": "EXTREME [|away] from", "EXTREME": "[farthest|furthest|most distant]"},
    ),
    "count": (_COUNT, {}),
}
_SPLITS = {"validation": (6, 10), "test": (3, 9, 12)}
"""Which of each kind's sentence forms training never sees."""


@functools.cache
def wordings(split: str, count: int) -> list[str]:
    """Return `count` texts for each of `KINDS` about each colour in turn."""
    held_out = {index for indices in _SPLITS.values() for index in indices}
    rng, texts = np.random.default_rng(0), []
    for colour in COLOURS:
        for forms, own in map(_FORMS.__getitem__, KINDS):
            phrases = {**_PHRASES, **own, "COLOUR": colour.replace("gray", "[gray|grey]")}
            chosen = _SPLITS[split] if split != "train" else sorted({*range(len(forms))} - held_out)
            asked = [f"OPENING {forms[chosen[i % len(chosen)]]}?" for i in range(count)]
            texts += [_spelled_out(form, phrases, rng) for form in asked]
    return texts


def _spelled_out(form: str, phrases: dict[str, str], rng: np.random.Generator) -> str:
    def choose(match: re.Match[str]) -> str:
        options = match[1].split("|")
        return options[rng.integers(len(options))]

    while re.search(r"[A-Z]", form):
        form = re.sub(r"[A-Z]+", lambda match: phrases[match[0]], form)
    while "[" in form:
        form = re.sub(r"\[([^\[\]]*)\]", choose, form)
    return re.sub(r" (?=[?,])", "", " ".join(form.split())).capitalize()
