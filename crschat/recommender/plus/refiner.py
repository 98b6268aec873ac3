"""How answers move the user embedding."""

from types import ModuleType

from crschat.recommender.networks import Array, Parameters, refine

LIKES_THAT_HALVE_A_SHIFT = 8


def taste_shift(
    xp: ModuleType, weights: Parameters, start: Array, liked: Array, attributes: Array, signs: Array
) -> Array:
    """How answers move an embedding that came from `liked` items: the more items, the less.

    `signs` are 1 for a yes, -1 for a no and 0 for padding. Each answer pulls toward or away from
    its attribute, and UpsRec's attention network corrects the sum.
    """
    pull_of_yes, pull_of_no = xp.exp(weights["refiner.pulls"])
    pulls = pull_of_yes * signs.clip(min=0) + pull_of_no * signs.clip(max=0)
    said = pulls[..., None] * attributes
    correction = refine(xp, weights, start, said, abs(signs))
    return (said.sum(1) + correction) / (1 + liked[:, None] / LIKES_THAT_HALVE_A_SHIFT)
