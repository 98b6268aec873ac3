"""How far the tagger's chances can be trusted, on the messages that training never saw.

python scripts/language/calibration.py DATA [--model FOLDER] [--misses]

The thresholds in crschat/language/understanding.py are read from this table.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import messages
from examples import NOUNS, Examples
from grammar import Sentence

from crschat.language import minilm
from crschat.language.minilm import WORD, Tagged, alike, tag

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def decisions(sentence: Sentence, text: str, tagged: Tagged) -> Iterator[tuple[str, float, bool]]:
    """What the tagger would act on: its kind, its chance, and whether it is right."""
    for head in ("reply", "command"):
        chances = getattr(tagged, head)
        if (label := max(chances, key=chances.get)) != "none":
            yield head, chances[label], label in getattr(sentence, head)
    starts = [word.start() for word in WORD.finditer(text)]
    for span in tagged.spans:
        if span.kind != "aside" and span.stance != "mention":
            own = [
                w
                for w, at in zip(sentence.words, starts, strict=True)
                if span.start <= at < span.end
            ]
            right = any(
                word.kind & {*alike(span.kind)} and word.stance & {*alike(span.stance)}
                for word in own
            )
            yield "span", span.certainty, right


def wanted(sentence: Sentence) -> Iterator[str]:
    """The kind of each decision that should be made."""
    yield from (head for head in ("reply", "command") if getattr(sentence, head) != {"none"})
    for word in sentence.words:
        if word.begins == {"yes"} and word.stance - {"mention"}:
            yield "span"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--model", type=Path, default=minilm.FOLDER)
    parser.add_argument("--misses", action="store_true", help="print the confident mistakes")
    options = parser.parse_args()
    model = minilm.Encoder(options.model)
    examples = Examples(options.data, model.pieces, seed=0)
    made, due = defaultdict(list), Counter()
    for domain in messages.DOMAINS:
        lexicon = replace(examples.worlds[domain].lexicons[-1], noun=NOUNS[domain][0])
        for pattern in messages.read(domain, unseen=True):
            sentence = examples.written(pattern, domain)
            text = " ".join(word.text for word in sentence.words)
            due.update(wanted(sentence))
            for kind, chance, right in decisions(sentence, text, tag(text, lexicon, model)):
                made[kind].append((chance, right))
                if options.misses and chance >= 0.8 and not right:
                    print(f"{kind} at {chance:.2f}: {pattern}")
    for kind, own in sorted(made.items()):
        for least in THRESHOLDS:
            taken = [right for chance, right in own if chance >= least]
            print(
                f"{kind} at {least}: {sum(taken)} right of {due[kind]}, {taken.count(False)} wrong"
            )


if __name__ == "__main__":
    main()
