"""LoRA fine-tuning of T5, to write questions, and of RoBERTa, to say when to ask one."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from safetensors.torch import save_file
from transformers import AutoModelForSeq2SeqLM, AutoModelForSequenceClassification, AutoTokenizer
from transformers.activations import NewGELUActivation

from crschat.errors import CrschatError
from crschat.progress import Progress, track
from crschat.questions.generators.base import ADAPTER, LONGEST_INPUT, USAGE_MARK, prompt
from crschat.questions.generators.hub import find_model, load_quietly
from crschat.questions.training.rows import Row

BATCH = 24
RANK, GATE_RANK = 32, 16
GATE_LAYERS = 4
_PAD = 0


@dataclass(frozen=True)
class Settings:
    base: str
    epochs: int
    seed: int = 0
    learning_rate: float = 1.5e-3


def finetune(
    rows: Sequence[Row], gate: bool, settings: Settings, folder: Path, progress: Progress
) -> None:
    """Write a PEFT adapter into `folder`. Each epoch sees one of each row's questions."""
    torch.manual_seed(settings.seed)
    chance = random.Random(settings.seed)
    source = find_model(settings.base)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    halved = not gate and _has_bfloat16(device)
    model = _gate(source) if gate else _writer(source, halved)
    tokenizer = AutoTokenizer.from_pretrained(source)
    model.to(device).eval()  # Dropout costs a fifth of the time, and few epochs do not need it.

    batches = [batch for _ in range(settings.epochs) for batch in _batches(rows, chance)]
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=settings.learning_rate, fused=True)
    warm_up = max(1, len(batches) // 20)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, 1 - step / len(batches))
    )
    if not gate:
        vocabulary = _vocabulary(tokenizer, rows).to(device)
    for batch in track(batches, "Training", progress):
        prompts = [prompt(row.category, row.text) for row in batch]
        inputs = tokenizer(
            prompts, padding=True, truncation=True, max_length=LONGEST_INPUT, return_tensors="pt"
        ).to(device)
        if gate:
            labels = torch.tensor([int(bool(row.questions)) for row in batch], device=device)
            loss = model(**inputs, labels=labels).loss
        else:
            targets = tokenizer([_target(row, chance) for row in batch], padding=True)
            labels = torch.tensor(targets.input_ids, device=device)
            with torch.autocast(device, torch.bfloat16, halved), disable_input_dtype_casting(model):
                loss = _writing_loss(model.get_base_model(), inputs, labels, vocabulary)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    config = model.peft_config["default"]
    config.base_model_name_or_path = settings.base
    config.target_modules = sorted(config.target_modules)
    config.save_pretrained(str(folder))
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    save_file({name: w.to("cpu", torch.float16) for name, w in weights.items()}, folder / ADAPTER)


def _writer(source: Path, halved: bool) -> Any:
    model = load_quietly(AutoModelForSeq2SeqLM, source, attn_implementation="eager")
    if model.config.model_type != "t5":
        raise CrschatError(f"{source} holds a {model.config.model_type} model: give a T5.")
    for layer in model.modules():
        if isinstance(getattr(layer, "act", None), NewGELUActivation):
            layer.act = torch.nn.GELU("tanh")  # The same function, in one pass.
    modules = ["q", "k", "v", "o", "wi", "wi_0", "wi_1", "wo"]
    config = LoraConfig(r=RANK, lora_alpha=RANK, target_modules=modules)
    return get_peft_model(model.bfloat16() if halved else model, config)  # The adapter is fp32.


def _gate(source: Path) -> Any:
    model = load_quietly(AutoModelForSequenceClassification, source)
    if model.config.model_type != "roberta":
        raise CrschatError(f"{source} holds a {model.config.model_type} model: give a RoBERTa.")
    layers = list(range(model.config.num_hidden_layers))[-GATE_LAYERS:]
    config = LoraConfig(
        task_type="SEQ_CLS",
        r=GATE_RANK,
        lora_alpha=2 * GATE_RANK,
        target_modules=["query", "value", "dense"],
        layers_to_transform=layers,
    )
    return get_peft_model(model, config)


def _batches(rows: Sequence[Row], chance: random.Random) -> list[list[Row]]:
    """Batches of similar length, since padding costs as much as text."""
    ordered = sorted(rows, key=lambda row: len(row.text) + chance.uniform(0, 12))
    batches = [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]
    chance.shuffle(batches)
    return batches


def _target(row: Row, chance: random.Random) -> str:
    return USAGE_MARK + row.usage if row.usage else chance.choice(row.questions or [""])


def _has_bfloat16(device: str) -> bool:
    """In hardware, where it more than halves the time. Emulated, it is slower than fp32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _vocabulary(tokenizer: Any, rows: Sequence[Row]) -> torch.Tensor:
    """The tokens that the examples use. Scoring the rest would take a third of the time."""
    texts = [text for row in rows for text in (prompt(row.category, row.text), *row.questions)]
    encoded = tokenizer([*texts, *(USAGE_MARK + row.usage for row in rows)]).input_ids
    return torch.tensor(sorted({_PAD}.union(*encoded)))


def _writing_loss(
    model: Any, inputs: Any, targets: torch.Tensor, vocabulary: torch.Tensor
) -> torch.Tensor:
    """The first token decides between a question and N/A, so it counts for more."""
    states = model.decoder(
        input_ids=torch.nn.functional.pad(targets[:, :-1], (1, 0), value=_PAD),
        encoder_hidden_states=model.encoder(**inputs).last_hidden_state,
        encoder_attention_mask=inputs.attention_mask,
        use_cache=False,
    ).last_hidden_state
    if model.config.scale_decoder_outputs:
        states = states * model.config.d_model**-0.5
    losses = torch.nn.functional.cross_entropy(
        (states @ model.lm_head.weight[vocabulary].T).flatten(0, 1).float(),
        torch.searchsorted(vocabulary, targets).flatten(),
        ignore_index=_PAD,
        reduction="none",
    ).view_as(targets)
    return (losses.sum() + losses[:, 0].sum()) / (10 * len(targets))
