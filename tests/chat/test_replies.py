"""Typed replies against their expected meanings. Run with -s to see what is misread."""

import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from crschat.language import minilm

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def score():
    score = runpy.run_path(str(HERE.parents[1] / "benchmarks/language.py"))["score"]
    return lambda file: sum(score(HERE / file, show=True).values(), Counter())


@pytest.mark.parametrize(
    ("file", "understood", "unasked"),
    [
        ("replies.tsv", 197, 1),
        ("development.tsv", 505, 6),
        ("sentences.tsv", 73, 1),
        ("../../benchmarks/sentences/blind.tsv", 275, 3),
    ],
)
def test_labelled_replies(score, file, understood, unasked):
    counts = score(file)
    assert counts["understood"] >= understood and counts["unasked"] <= unasked


def test_the_model_is_small():
    assert sum(file.stat().st_size for file in minilm.FOLDER.iterdir()) <= 25_000_000


def test_the_model_loads_only_for_a_sentence_and_without_torch():
    code = """
import sys, crschat
chat = crschat.load_domain("movies").start(likes=["Alien"])
for text in ("yes", "show me", "like 3", "undo"):
    assert "Nothing changed" not in chat.say(text)
assert "tokenizers" not in sys.modules
assert "Fargo" in chat.say("I really loved Fargo, something scary please")
assert not {"torch", "transformers", "huggingface_hub"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_phrase_is_embedded_the_same_alone_or_among_others():
    model, phrases = minilm.shipped(), ["jogging", "a long drive", "running", "東京"]
    vectors = model.embed(phrases)
    assert np.allclose(vectors, np.vstack([model.embed([phrase]) for phrase in phrases]), atol=1e-5)
    assert vectors[0] @ vectors[2] > 0.5 > vectors[0] @ vectors[1] and not vectors[3].any()
