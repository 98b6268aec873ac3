"""SmoothQuant (Xiao et al., 2023) for T5: the same function, with less to lose in int8.

A few of T5's channels run far larger than the rest, which leaves the rest few of the 255 levels.
Dividing such a channel where it is made, and multiplying it where it is used, changes no output.
"""

from collections.abc import Iterator
from typing import Any

import torch

from crschat.questions.generators.weights import prompt

_CALIBRATION = [
    ("a tent", "It is great for winter camping, and it packs small.", "winter camping"),
    ("something", "I mostly use it to record my band's rehearsals.", "recording rehearsals"),
    ("a Thai restaurant", "Nice place to grab a quick lunch with friends!", "a quick lunch"),
    ("some music", "This song can be played at a wedding or in a bar.", "a wedding or a bar"),
    ("a blender", "Thanks for sending it so fast; great value for $40.", "making smoothies"),
    ("some shoes", "Perfect for walking our dog on wet grass (size 9).", "walking your dog"),
]


@torch.no_grad()
def smooth(model: Any, tokenizer: Any) -> None:
    # What all tokens' rows share adds the same to every logit. This also unties the embeddings.
    head = model.lm_head.weight
    model.lm_head.weight = torch.nn.Parameter(head - head.mean(0))
    groups = list(_groups(model))
    peaks: dict[Any, torch.Tensor] = {}

    def record(layer: Any, inputs: tuple[torch.Tensor]) -> None:
        peaks[layer] = inputs[0].abs().flatten(0, -2).amax(0)

    hooks = [users[0].register_forward_pre_hook(record) for _, users in groups]
    prompts = [prompt(category, text) for category, text, _ in _CALIBRATION]
    questions = [f"Are you looking for {c} that is great for {u}?" for c, _, u in _CALIBRATION]
    model.eval()(**tokenizer(prompts, text_target=questions, padding=True, return_tensors="pt"))
    for hook in hooks:
        hook.remove()

    for maker, users in groups:
        weights = torch.cat([user.weight for user in users]).abs().amax(0)
        # A channel that these few sentences left quiet may not always be.
        peak = peaks[users[0]].clamp(min=peaks[users[0]].median())
        scale = (peak / weights.clamp(min=1e-5)).sqrt()
        maker.weight /= scale if maker.weight.ndim == 1 else scale[:, None]
        for user in users:
            user.weight *= scale


def _groups(model: Any) -> Iterator[tuple[Any, list[Any]]]:
    """Each layer whose channels can be scaled, with all the layers that read them."""
    yield model.decoder.final_layer_norm, [model.lm_head]
    crossings = [block.layer[1].EncDecAttention for block in model.decoder.block]
    yield model.encoder.final_layer_norm, [m for each in crossings for m in (each.k, each.v)]
    for block in model.decoder.block:
        yield block.layer[1].layer_norm, [block.layer[1].EncDecAttention.q]
    for each in crossings:
        yield each.v, [each.o]
    for block in [*model.encoder.block, *model.decoder.block]:
        attention, dense = block.layer[0].SelfAttention, block.layer[-1].DenseReluDense
        yield block.layer[0].layer_norm, [attention.q, attention.k, attention.v]
        yield attention.v, [attention.o]
        gated = model.config.is_gated_act
        yield block.layer[-1].layer_norm, [dense.wi_0, dense.wi_1] if gated else [dense.wi]
        yield dense.wi_1 if gated else dense.wi, [dense.wo]
