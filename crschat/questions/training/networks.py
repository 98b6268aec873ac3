"""Training the two small networks that stand before and after a generator: cues and critic."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from crschat.language.english import content_words
from crschat.progress import Progress, track
from crschat.questions.candidates import AFTER, BEFORE, TOKEN, UNKNOWN, origins, token_ids
from crschat.questions.embedding import Embedder, pair_features
from crschat.questions.generators.base import CRITIC, CUES
from crschat.questions.training.examples import Judged
from crschat.questions.training.rows import Row

WORDS, WORD_SIZE, CUE_UNITS = 3000, 16, 64
CRITIC_UNITS = 128
STEPS = 1000
"""More would fit the cues to the trades that they were trained on."""
_FORGOTTEN = 0.15
"""The share of words hidden in training, as another trade's words will be unknown."""


def train_cues(
    rows: Sequence[Row], background: Sequence[Row], folder: Path, progress: Progress
) -> None:
    """It learns to tell where a labelled usage begins from any place in any sentence."""
    words = _common_words([*rows, *background])
    ids = {word: at for at, word in enumerate([*UNKNOWN, *words])}
    hidden = torch.tensor([*range(len(UNKNOWN)), *token_ids(" ".join(words), _only_unknown(ids))])
    starts = [_windows(row.text, ids)[at] for row in rows if row.usage for at in _usage_start(row)]
    others = torch.cat([_windows(row.text, ids) for row in background])
    usages = torch.stack(starts)
    tokens = nn.Embedding(len(ids), WORD_SIZE)
    nn.init.normal_(tokens.weight, std=0.1)
    layers = _layers((BEFORE + 1 + AFTER) * WORD_SIZE, CUE_UNITS, dropout=0.1)

    def loss() -> torch.Tensor:
        seen = torch.cat([_drawn(usages, 64), _drawn(others, 2048)])
        seen = torch.where(torch.rand(seen.shape) < _FORGOTTEN, hidden[seen], seen)
        scores = layers(tokens(seen).flatten(1))[:, 0]
        return nn.functional.binary_cross_entropy_with_logits(
            scores, (torch.arange(len(seen)) < 64).float()
        )

    _fit(nn.ModuleList([tokens, layers]), loss, 5e-3, "Training the cues", progress)
    spelt = np.frombuffer("\n".join(ids).encode(), np.uint8)
    vectors = tokens.weight.detach().half().numpy()
    save_file(_saved(layers) | {"tokens": vectors, "words": spelt}, folder / CUES)


def train_critic(pairs: Sequence[Judged], folder: Path, progress: Progress) -> None:
    features = torch.from_numpy(pair_features(Embedder(progress), [pair[:2] for pair in pairs]))
    worth = torch.tensor([float(pair.worth) for pair in pairs])
    layers = _layers(features.shape[1], CRITIC_UNITS, dropout=0.3)

    def loss() -> torch.Tensor:
        drawn = torch.randint(len(pairs), (256,))
        scores = layers(features[drawn])[:, 0]
        return nn.functional.binary_cross_entropy_with_logits(scores, worth[drawn])

    _fit(layers, loss, 2e-3, "Training the critic", progress)
    save_file(_saved(layers), folder / CRITIC)


def _common_words(rows: Sequence[Row]) -> list[str]:
    counts = Counter(token.lower() for row in rows for token in TOKEN.findall(row.text))
    return [word for word, _ in counts.most_common(WORDS) if word not in UNKNOWN]


def _only_unknown(ids: dict[str, int]) -> dict[str, int]:
    return {word: ids[word] for word in UNKNOWN}


def _usage_start(row: Row) -> list[int]:
    """The token of the usage's first word, at the place where most of its words follow."""
    first, *rest = content_words(row.usage) or [""]
    places = [found.start() for found in origins(first, row.text)]
    places.sort(key=lambda at: -sum(bool(origins(word, row.text[at : at + 60])) for word in rest))
    return [len(TOKEN.findall(row.text[: at + 1])) - 1 for at in places[:1]]


def _windows(text: str, ids: dict[str, int]) -> torch.Tensor:
    padded = torch.tensor([0] * BEFORE + token_ids(text, ids) + [0] * AFTER)
    return padded.unfold(0, BEFORE + 1 + AFTER, 1)


def _drawn(windows: torch.Tensor, count: int) -> torch.Tensor:
    return windows[torch.randint(len(windows), (count,))]


def _layers(inputs: int, units: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(dropout), nn.Linear(inputs, units), nn.ReLU(), nn.Linear(units, 1)
    )


def _fit(
    model: nn.Module,
    loss: Callable[[], torch.Tensor],
    rate: float,
    stage: str,
    progress: Progress,
) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    for _ in track(range(STEPS), stage, progress):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()


def _saved(layers: nn.Sequential) -> dict[str, np.ndarray]:
    hidden, hidden_bias, output, output_bias = (w.detach().half() for w in layers.parameters())
    return {
        "hidden": hidden.T.contiguous().numpy(),
        "hidden_bias": hidden_bias.numpy(),
        "output": output[0].numpy(),
        "output_bias": output_bias.numpy(),
    }
