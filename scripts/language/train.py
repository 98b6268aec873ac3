"""Train the model that reads typed replies.

python scripts/language/train.py DATA [--out FOLDER] [--only tagger|linker]
"""

import argparse
import sys
import time
import zlib
from pathlib import Path
from random import Random

import numpy as np
import safetensors.numpy
import torch
from examples import Examples, links
from huggingface_hub import hf_hub_download
from peft import LoraConfig, inject_adapter_in_model
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import BertConfig, BertModel

from crschat.language import minilm
from crschat.language.minilm import HINTS, LABELS, OF_WORDS, inputs

BASE = "sentence-transformers/all-MiniLM-L6-v2"
RANKS = {"tagger": 24, "linker": 12}
BATCH = 48
HIDDEN_SHARE, NOISE = 0.02, 0.01
"""Of the pieces in the tagger's sentences, and on their embeddings."""
KEPT = 0.4
"""A resumed tagger is blended with so much of its start, which makes it less rash."""
NEAR, TEMPERATURE = 0.6, 0.05
"""The linker learns to put a phrase nearer than this to what it means, and to nothing else."""


def write_encoder(out: Path) -> None:
    """The published weights in 8 bits, without the pieces of scripts other than Latin."""
    weights = safetensors.numpy.load_file(hf_hub_download(BASE, "model.safetensors"))
    pieces = Path(hf_hub_download(BASE, "vocab.txt")).read_text("utf-8").splitlines()
    kept = [i for i, p in enumerate(pieces) if (p.isascii() or p in "£€") and "[unused" not in p]
    (out / "vocab.txt").write_text("".join(f"{pieces[i]}\n" for i in kept), "utf-8")
    rows = {"word": kept, "position": slice(minilm.MAX_PIECES)}
    for part, wanted in rows.items():
        name = f"embeddings.{part}_embeddings.weight"
        weights[name] = weights[name][wanted]
    stored = {}
    for name, array in weights.items():
        if name.startswith("pooler") or name.endswith("_ids"):
            continue
        if array.ndim == 2 and "token_type" not in name:
            scale = stored[f"{name}.scale"] = np.abs(array).max(1, keepdims=True) / 127
            array = np.round(array / scale).astype(np.int8)
        stored[name] = array
    safetensors.numpy.save_file(stored, out / "encoder.safetensors")


def adapted(out: Path, task: str) -> BertModel:
    """The encoder as it is shipped, frozen, with a fresh adapter."""
    weights = minilm.widened(safetensors.numpy.load_file(out / "encoder.safetensors"))
    config = BertConfig.from_pretrained(
        BASE,
        vocab_size=len(weights["embeddings.word_embeddings.weight"]),
        max_position_embeddings=minilm.MAX_PIECES,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    model = BertModel(config, add_pooling_layer=False)
    model.load_state_dict({name: torch.from_numpy(weights[name]) for name in model.state_dict()})
    parts = ["query", "key", "value", "dense"]
    rank = RANKS[task]
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=parts), model)
    return model


def stored(task: str, model: BertModel, more: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """What is trained, under the names that crschat.language.minilm reads."""
    named = {
        name.replace("lora_A.default.weight", "down").replace("lora_B.default.weight", "up"): weight
        for name, weight in model.named_parameters()
        if weight.requires_grad
    }
    return {f"{task}.{name}": weight for name, weight in (named | more).items()}


def save(out: Path, task: str, model: BertModel, more: dict[str, torch.Tensor]) -> None:
    arrays = {name: w.detach().half().numpy() for name, w in stored(task, model, more).items()}
    safetensors.numpy.save_file(arrays, out / f"{task}.safetensors")


def restore(out: Path, task: str, model: BertModel, more: dict[str, torch.Tensor]) -> None:
    arrays = safetensors.numpy.load_file(out / f"{task}.safetensors")
    for name, weight in stored(task, model, more).items():
        weight.data.copy_(torch.from_numpy(arrays[name]))


def fit(parameters: list[nn.Parameter], batches: list, loss_of, rate: float) -> None:
    optimiser = torch.optim.AdamW(parameters, rate, betas=(0.9, 0.98), fused=True)
    steps, began, recent = len(batches), time.process_time(), []
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 60, 1, 1.5 * (1 - step / steps))
    )
    for step, batch in enumerate(batches, 1):
        with torch.autocast("cpu", torch.bfloat16):
            loss = loss_of(batch)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        recent.append(loss.item())
        if step % 100 == 0 or step == steps:
            seconds = time.process_time() - began
            print(
                f"{step} of {steps}: loss {np.mean(recent[-100:]):.3f}, {seconds:.0f} s",
                file=sys.stderr,
            )


def padded(rows: list) -> torch.Tensor:
    return pad_sequence([torch.as_tensor(np.array(row)) for row in rows], batch_first=True)


def train_tagger(out: Path, examples: Examples, count: int, random: Random, resume: bool) -> None:
    model, pieces = adapted(out, "tagger"), minilm.Pieces(out)
    width = model.config.hidden_size
    hints = nn.Embedding(HINTS, width, padding_idx=0, _weight=torch.zeros(HINTS, width))
    heads = nn.ModuleDict({head: nn.Linear(width, len(labels)) for head, labels in LABELS.items()})
    more = {"hints": hints.weight, **dict(heads.named_parameters())}
    if resume:
        restore(out, "tagger", model, more)
    for module in model.modules():
        if isinstance(module, nn.Linear) and not module.weight.requires_grad:
            module.bfloat16()  # once, rather than at each step
    rows = [
        (*inputs([word.text for word in sentence.words], lexicon, pieces), sentence)
        for sentence, lexicon in examples.draw(count)
    ]
    rows.sort(key=lambda row: len(row[0]))
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    random.shuffle(batches)

    def loss_of(batch: list) -> torch.Tensor:
        ids, hinted, firsts, sentences = zip(*batch, strict=True)
        mask = padded([[1.0] * len(own) for own in ids]).float()
        # A hidden word stands for one never met, so the model learns what to doubt.
        hidden = torch.rand(mask.shape) < HIDDEN_SHARE
        hidden[:, :3] = False
        embedded = model.embeddings.word_embeddings(padded(ids)) * ~hidden[..., None]
        embedded = embedded + hints(padded(hinted)).sum(2) + NOISE * torch.randn_like(embedded)
        states = model(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
        whole = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        words = states[
            [n for n, own in enumerate(firsts) for _ in own], [f for own in firsts for f in own]
        ]
        loss = torch.zeros(())
        for head, labels in LABELS.items():
            of_words = head in OF_WORDS
            things = [w for s in sentences for w in s.words] if of_words else sentences
            allowed = [getattr(thing, head) or labels for thing in things]
            right = torch.tensor([[label in own for label in labels] for own in allowed])
            chances = heads[head](words if of_words else whole).float().log_softmax(1)
            # Real requests are labelled in part, so any label that may be right counts.
            missed = -chances.masked_fill(~right, -torch.inf).logsumexp(1).sum()
            loss = loss + missed / len(batch) * (0.4 if of_words else 1)
        return loss

    trained = [p for part in (model, hints, heads) for p in part.parameters() if p.requires_grad]
    before = [p.detach().clone() for p in trained]
    # A short round has no time to settle again, so it takes smaller steps.
    fit(trained, batches, loss_of, min(1e-3, 2e-6 * len(batches)) if resume else 2e-3)
    for parameter, earlier in zip(trained, before, strict=True):
        parameter.data.lerp_(earlier, KEPT if resume else 0.0)
    save(out, "tagger", model, more)


def train_linker(
    out: Path, examples: Examples, random: Random, checking: bool, resume: bool
) -> None:
    """Only the typed phrase is adapted, so any domain's names can be embedded as they are."""
    model, pieces = adapted(out, "linker"), minilm.Pieces(out)

    def embed(phrases: list[str]) -> torch.Tensor:
        ids = padded([pieces.of_phrase(phrase) for phrase in phrases])
        mask = (ids != 0).float()
        states = model(ids, attention_mask=mask).last_hidden_state
        return nn.functional.normalize((states * mask[..., None]).sum(1).float(), dim=1)

    pairs = links()
    pools = {
        domain: sorted(
            {*world.attributes[:500], *(t for d, _, own in pairs if d == domain for t in own)}
        )
        for domain, world in examples.worlds.items()
    }
    unseen = [pair for pair in pairs if checking and zlib.crc32(pair[1].encode()) % 6 == 0]
    pairs = [pair for pair in pairs if pair not in unseen]
    # Phrases that must keep their meaning, so that the adapter suits other domains too.
    shop = examples.worlds["shop"]
    steady = [*shop.attributes, *shop.slots["for"][-1], *(t for p in pools.values() for t in p)]
    steady += random.sample((out / "vocab.txt").read_text("utf-8").split()[1000:15000], 1500)
    steady = sorted({*steady} - {phrase for _, phrase, _ in pairs})
    with torch.no_grad():
        before = dict(
            zip(
                steady,
                torch.cat([embed(steady[i : i + 99]) for i in range(0, len(steady), 99)]),
                strict=True,
            )
        )
        vectors = {domain: embed(pool) for domain, pool in pools.items()}

    def loss_of(batch: list) -> torch.Tensor:
        kept = random.sample(steady, len(batch) // 3)
        said = [
            random.choice(["{}"] * 5 + ["my {}", "some {}", "{} time"]).format(p)
            for _, p, _ in batch
        ]
        found = embed(said + kept)
        loss = (
            4 * (1 - (found[len(batch) :] * torch.stack([before[p] for p in kept])).sum(1)).mean()
        )
        for vector, (domain, _, targets) in zip(found, batch, strict=False):
            with torch.autocast("cpu", enabled=False):
                pool, right = vectors[domain], [pools[domain].index(t) for t in targets]
                scores = (pool @ vector - NEAR) / TEMPERATURE
                kin = (pool @ pool[right].T > 0.7).any(1)
            if not right:
                loss = loss + nn.functional.softplus(scores.logsumexp(0) + 2) / len(batch)
                continue
            rivals = torch.cat([scores[~kin], torch.ones(1)]).logsumexp(0)
            others = scores[torch.arange(len(pool)) != right[0]].logsumexp(0)
            missed = nn.functional.softplus(rivals - scores[right]).mean()
            loss = loss + (missed + nn.functional.softplus(others - scores[right[0]])) / 2 / len(
                batch
            )
        return loss

    if resume:
        restore(out, "linker", model, {})
    batches = []
    for _ in range(14 if resume else 36):
        ordered = sorted(pairs, key=lambda pair: len(pair[1]) + 8 * random.random())
        own = [ordered[start : start + 32] for start in range(0, len(pairs), 32)]
        batches += random.sample(own, len(own))
    if checking:
        check_links(unseen, embed, pools, vectors)
    fit(
        [p for p in model.parameters() if p.requires_grad],
        batches,
        loss_of,
        1e-3 if resume else 2e-3,
    )
    if checking:
        check_links(unseen, embed, pools, vectors)
    save(out, "linker", model, {})


def check_links(unseen: list, embed, pools: dict, vectors: dict) -> None:
    with torch.no_grad():
        found = embed([phrase for _, phrase, _ in unseen])
    best = [
        (vectors[domain] @ vector).max(0)
        for vector, (domain, _, _) in zip(found, unseen, strict=True)
    ]
    nearness = np.array([float(score) for score, _ in best])
    right = np.array([pools[d][i] in own for (_, i), (d, _, own) in zip(best, unseen, strict=True)])
    nothing = np.array([not own for _, _, own in unseen])
    for least in (0.45, 0.5, 0.55, 0.6, 0.65, 0.7):
        taken = nearness >= least
        print(
            f"At {least}: of {sum(~nothing)} unseen phrases "
            f"{np.mean((taken & right)[~nothing]):.0%} "
            f"reach their target and {np.mean((taken & ~right)[~nothing]):.0%} another; "
            f"of {sum(nothing)} that mean nothing here, {np.mean(taken[nothing]):.0%} reach one."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--out", type=Path, default=minilm.FOLDER)
    parser.add_argument("--only", choices=list(RANKS))
    parser.add_argument("--sentences", type=int, default=350_000)
    parser.add_argument(
        "--check", action="store_true", help="keep some links unseen, and score them"
    )
    parser.add_argument("--resume", action="store_true", help="go on from the adapters in --out")
    parser.add_argument("--seed", type=int, default=0, help="for drawing the sentences")
    options = parser.parse_args()
    torch.manual_seed(0)
    options.out.mkdir(parents=True, exist_ok=True)
    if not options.resume:
        write_encoder(options.out)
    examples = Examples(options.data, minilm.Pieces(options.out), seed=options.seed)
    if options.only != "tagger":
        train_linker(options.out, examples, Random(0), options.check, options.resume)
    if options.only != "linker":
        train_tagger(options.out, examples, options.sentences, Random(0), options.resume)


if __name__ == "__main__":
    main()
