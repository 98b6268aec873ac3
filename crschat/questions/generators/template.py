"""`tqg` sets the words after "for" in the crowd's commonest question. `tqg-cls` does so only
where RoBERTa finds that the sentence deserves one."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from crschat.language.english import is_plural
from crschat.progress import Progress
from crschat.questions.generators.base import (
    LONGEST_INPUT,
    Draft,
    Finetuned,
    Generator,
    Pair,
    prompt,
)
from crschat.questions.generators.hub import find_model, load_merged

_ACTIVITY = re.compile(r"\bfor (\w+ing\b.*)", re.IGNORECASE)
_PURPOSE = re.compile(r"\bfor (\w.*)", re.IGNORECASE)


class TemplateGenerator(Generator):
    name = "tqg"

    def write(self, pairs: Sequence[Pair]) -> list[Draft]:
        return [Draft(fill_template(*pair)) for pair in pairs]


def fill_template(category: str, sentence: str) -> str | None:
    found = _ACTIVITY.search(sentence) or _PURPOSE.search(sentence)
    if not found:
        return None
    verb = "are" if is_plural(category) else "is"
    return f"Are you looking for {category} that {verb} great for {found[1].rstrip(' .!?')}?"


BATCH = 32


class GatedTemplateGenerator(TemplateGenerator):
    name = "tqg-cls"

    def __init__(self, weights: Finetuned) -> None:
        self.fingerprint = weights.fingerprint
        self._weights = weights

    def prepare(self, progress: Progress) -> None:
        _ = self._classifier

    def write(self, pairs: Sequence[Pair]) -> list[Draft]:
        drafts = super().write(pairs)
        asked = [at for at, draft in enumerate(drafts) if draft.question]
        asked.sort(key=lambda at: len(pairs[at][1]))
        for start in range(0, len(asked), BATCH):
            batch = asked[start : start + BATCH]
            for at, applicable in zip(batch, self._judge([pairs[at] for at in batch]), strict=True):
                if not applicable:
                    drafts[at] = Draft(None)
        return drafts

    @cached_property
    def _classifier(self) -> tuple[Any, Any]:
        source = find_model(self._weights.base)

        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        model = load_merged(AutoModelForSequenceClassification, source, self._weights.folder)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        return model.to(device).eval().requires_grad_(False), AutoTokenizer.from_pretrained(source)

    def _judge(self, pairs: list[Pair]) -> list[bool]:
        model, tokenizer = self._classifier
        prompts = [prompt(*pair) for pair in pairs]
        inputs = tokenizer(
            prompts, padding=True, truncation=True, max_length=LONGEST_INPUT, return_tensors="pt"
        )
        return [bool(label) for label in model(**inputs.to(model.device)).logits.argmax(1)]
