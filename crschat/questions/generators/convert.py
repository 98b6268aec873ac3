"""The script that `engine` runs to convert models. Each takes three arguments: its folder, the
target folder, and the folder of an adapter, or else an empty string."""

import sys
from pathlib import Path
from typing import Any

from ctranslate2.converters import TransformersConverter
from transformers import AutoTokenizer

from crschat.errors import CrschatError
from crschat.questions.generators.hub import load_merged, load_quietly
from crschat.questions.generators.shortlist import write_shortlist
from crschat.questions.generators.smoothing import smooth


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
