"""`tqg-cls`: RoBERTa decides whether a sentence deserves a question, and the template writes it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from crschat.progress import Progress
from crschat.questions.generators.base import Draft, Pair
from crschat.questions.generators.hub import find_model, load_merged
from crschat.questions.generators.template import TemplateGenerator
from crschat.questions.generators.weights import LONGEST_INPUT, Finetuned, prompt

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
