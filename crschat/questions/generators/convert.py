"""The script that `engine` runs to convert models. Each takes three arguments: its folder, the
target folder, and the folder of an adapter, or else an empty string."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from ctranslate2.converters import TransformersConverter
from transformers import AutoTokenizer

from crschat.errors import CrschatError
from crschat.language.english import stem
from crschat.questions.generators.base import prompt
from crschat.questions.generators.engine import SHORTLIST
from crschat.questions.generators.hub import load_merged, load_quietly

_WORD_START = "▁"
_COMMON_TOKENS = 1000
"""T5's vocabulary is ordered by frequency."""
_QUESTION_WORDS = """N/A Are you looking after interested in? Do you want, need? Would Will Is How
    Have Can that is are great perfect ideal suitable for when you're feeling yourself having taking
    doing getting listening playing running shopping sitting swimming putting"""


def write_shortlist(tokenizer: Any, folder: Path) -> None:
    tokens = [tokenizer.id_to_token(at) for at in range(tokenizer.get_vocab_size())]

    def pieces(text: str) -> list[str]:
        return list(tokenizer.encode(text, add_special_tokens=False).tokens)

    forms = defaultdict(list)
    for token in tokens:
        forms[stem(token.lstrip(_WORD_START))].append(token)
    lines = ["\t" + " ".join([*tokens[:_COMMON_TOKENS], *pieces(_QUESTION_WORDS)])]
    for token in tokens[_COMMON_TOKENS // 10 :]:
        word = token.lstrip(_WORD_START)
        written = pieces(f"{word.lower()} {word.lower()}ing") if word.isalpha() else []
        lines.append(f"{token}\t{' '.join([*forms[stem(word)], *written])}")
    (folder / SHORTLIST).write_text("\n".join(lines), encoding="utf-8", newline="")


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
    """SmoothQuant (Xiao et al., 2023). A few of T5's channels run far larger than the rest, which
    leaves the rest few of int8's levels. Dividing such a channel where it is made, and multiplying
    it where it is used, changes no output."""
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


class _Converter(TransformersConverter):  # type: ignore[misc]
    def __init__(self, source: Path, adapter: Path | None) -> None:
        super().__init__(str(source))
        self._source, self._adapter = source, adapter

    def load_model(self, model_class: Any, model_name_or_path: str, **options: Any) -> Any:
        if self._adapter:
            model = load_merged(model_class, self._source, self._adapter)
            smooth(model, AutoTokenizer.from_pretrained(self._source))
            return model
        return load_quietly(model_class, self._source)


def convert(source: Path, target: Path, adapter: Path | None = None) -> None:
    _Converter(source, adapter).convert(str(target), quantization="int8")
    tokenizer = AutoTokenizer.from_pretrained(source).backend_tokenizer
    tokenizer.save(str(target / "tokenizer.json"))
    if adapter:
        write_shortlist(tokenizer, target)


if __name__ == "__main__":
    try:
        for at in range(1, len(sys.argv), 3):
            convert(*map(Path, filter(None, sys.argv[at : at + 3])))
    except CrschatError as error:
        sys.exit(str(error))
