"""The shipped models, for real."""

import csv
import hashlib
import json
import shutil
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from huggingface_hub import snapshot_download

from crschat import CrschatError, generate_questions, storage
from crschat.progress import silent
from crschat.questions.bank import BankFiles, read_bank
from crschat.questions.build import Options, build_bank
from crschat.questions.candidates import find_candidates, load_cues
from crschat.questions.embedding import Critic, Embedder
from crschat.questions.filters import Reason, criticised
from crschat.questions.generators import MODELS, load_generator
from crschat.questions.generators.base import CRITIC, CUES, NAMING, SCREENS, SHIPPED, find_weights
from crschat.questions.generators.engine import converted
from crschat.questions.generators.hub import REVISIONS, find_model
from crschat.questions.generators.naming import Namer, chosen_subject
from crschat.questions.store import Outcome
from crschat.questions.subjects import listing
from crschat.questions.training import evaluation
from crschat.questions.training.examples import Judged
from crschat.questions.training.networks import train_critic, train_cues
from crschat.questions.training.rows import QUESTIONS, Row, read_rows
from crschat.questions.training.train import gather_examples

CAMPING = ("tent", "It is great for winter camping.")
THANKS = ("tent", "It came on Monday, well packed. Thanks for sending it so fast. Five stars.")


@pytest.mark.parametrize("model", MODELS)
def test_every_generator_asks_about_a_usage_and_not_about_nothing(model):
    asked, blank = generate_questions([CAMPING, ("tent", " ")], model=model)
    assert asked.startswith("Are you looking for a tent ")
    assert asked.endswith("for winter camping?")
    assert blank is None


@pytest.mark.parametrize("model", ["nsqg", "nrqg", "tqg-cls"])
def test_trained_generators_say_not_applicable_to_a_review_without_a_usage(model):
    idle = [THANKS, ("tent", "Love the colour, and the price was right.")]
    assert generate_questions(idle, model=model) == [None, None]


def test_nrqg_finds_the_usage_late_in_a_long_review():
    review = "The box came on Monday and the colour is fine. " * 14 + "It is great for kayaking."
    assert generate_questions([("bag", review)], model="nrqg")[0].endswith("kayaking?")


def test_decoding_is_deterministic_whatever_else_is_in_the_batch():
    others = [("bike", f"It is great for {usage}.") for usage in ("commuting", "long hilly tours")]
    alone = [generate_questions([pair])[0] for pair in [CAMPING, *others]]
    assert generate_questions([CAMPING, *others]) == alone


def test_sampling_gives_other_wordings_and_repeats_with_its_seed():
    pairs = [(kind, CAMPING[1]) for kind in ("tent", "stove", "hat", "mat", "boot", "mug", "lamp")]
    sampled = [generate_questions(pairs, sample_seed=seed) for seed in (0, 1, 2, 3, 4, 0)]
    assert sampled[0] == sampled[-1]
    assert any(wordings != generate_questions(pairs) for wordings in sampled)


@pytest.mark.parametrize(
    ("pairs", "model"), [([CAMPING], "gpt"), (["tent"], "tqg"), (CAMPING, "tqg")]
)
def test_bad_arguments_are_refused(pairs, model):
    with pytest.raises(CrschatError):
        generate_questions(pairs, model=model)


def test_a_card_that_does_not_work_leaves_the_job_to_the_processor(monkeypatch, caplog):
    expected = generate_questions([CAMPING], sample_seed=0)
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    assert generate_questions([CAMPING], sample_seed=0) == expected
    assert "on the processor, as the GPU failed (CUDA" in caplog.text


def test_a_model_folder_without_a_tokenizer_is_refused_until_it_has_one(tmp_path, monkeypatch):
    whole, folder = find_model("google/flan-t5-small"), tmp_path / "flan-t5-small"
    assert whole.name == REVISIONS["google/flan-t5-small"]
    folder.mkdir()
    for name in ("config.json", "model.safetensors", "tokenizer_config.json"):
        (folder / name).symlink_to(whole / name)
    monkeypatch.setenv("CRSCHAT_MODELS", str(tmp_path))
    monkeypatch.setenv("CRSCHAT_CACHE", str(tmp_path / "cache"))
    with pytest.raises(CrschatError, match="has no tokenizer"):
        converted("google/flan-t5-small", None, silent)
    assert not (tmp_path / "cache").exists()
    (folder / "tokenizer.json").symlink_to(whole / "tokenizer.json")
    assert find_model("google/flan-t5-small") == folder


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (404, "RepoNotFound", "no public model of that name"),
        (404, "RevisionNotFound", "lacks the revision"),
        (403, "GatedRepo", "it is gated"),
        (403, "", "answered with status 403"),
        (None, "", "cannot be reached"),
    ],
)
def test_a_failed_download_says_why(tmp_path, monkeypatch, status, code, cause):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        download = partial(snapshot_download, endpoint=endpoint, cache_dir=tmp_path, token=False)
        monkeypatch.setattr("huggingface_hub.snapshot_download", download)
        if status:
            Thread(target=hub.handle_request, daemon=True).start()
        else:
            hub.server_close()
        with pytest.raises(CrschatError, match=cause):
            find_model("somebody/some-model")


def test_without_a_network_one_line_names_the_model_and_the_cure(crschat, tent_reviews, tmp_path):
    empty = str(tmp_path / "empty")
    done = crschat(
        "build-questions", tent_reviews, HF_HUB_OFFLINE="1", HF_HUB_CACHE=empty, CRSCHAT_CACHE=empty
    )
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert "google/flan-t5-small" in line
    assert "HF_HUB_OFFLINE is set" in line and "CRSCHAT_MODELS=DIR" in line


@pytest.fixture
def crowd_file(tmp_path):
    """A crowd that words its questions unlike the shipped model."""
    with (tmp_path / "crowd.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["category", "sentence", *QUESTIONS])
        for usage in ("hiking", "sailing", "fishing", "cycling", "running", "skiing"):
            writer.writerow(["Hats", f"Good for {usage}.", *[f"Will you go {usage} in it?"] * 5])
        writer.writerow(["Hats", "Thanks for waiting.", "n/a", "", "", "", ""])
    return tmp_path / "crowd.csv"


def test_rows_without_questions_are_not_applicable(crowd_file):
    assert [len(row.questions) for row in read_rows(crowd_file)] == [5] * 6 + [0]


def test_a_generator_learns_from_a_file_and_is_scored_on_it(crschat, crowd_file):
    trained = crschat("train-questions", crowd_file, "--epochs", 40, "--out", "mine")
    assert "Trained nsqg on 7 rows" in trained.stdout, trained.stderr
    models = ["--model", "tqg", "--model", "nsqg", "--weights", "mine"]
    table = json.loads(crschat("evaluate-questions", crowd_file, *models, "--json").stdout)
    assert table["nsqg"]["ROUGE-L"]["value"] > 0.8 > table["tqg"]["ROUGE-L"]["value"]
    assert table["nsqg"]["ROUGE-L"]["p"]["tqg"] < 0.05


def test_a_generator_folder_of_format_1_still_builds_a_bank(tent_reviews, tmp_path):
    """The shipped `nrqg` is such a folder: it writes whole questions, and names no subject."""
    old = shutil.copytree(storage.MODELS / "nrqg", tmp_path / "old")
    manifest = json.loads((old / "generator.json").read_text())
    assert manifest["format"] == 1
    (old / "generator.json").write_text(json.dumps(manifest | {"model": "nsqg"}))
    build_bank([tent_reviews], BankFiles(tmp_path / "bank.jsonl"), Options(weights=old))
    asked = {(q.category, q.usage) for q in read_bank(tmp_path / "bank.jsonl")}
    assert ("a tent", "winter camping") in asked


def test_a_generator_folder_without_screens_borrows_the_shipped_ones(tent_reviews, tmp_path):
    old = shutil.copytree(SHIPPED, tmp_path / "old", ignore=shutil.ignore_patterns(*SCREENS))
    with pytest.raises(CrschatError, match="holds no whole generator"):
        find_weights("nsqg", old)  # It has lost files that its manifest vouches for.
    manifest = json.loads((old / "generator.json").read_text())
    adapter = hashlib.sha256((old / "adapter_model.safetensors").read_bytes()).hexdigest()[:16]
    (old / "generator.json").write_text(
        json.dumps(manifest | {"format": 2, "fingerprint": adapter})
    )
    for name, weights in [("old.jsonl", old), ("new.jsonl", None)]:
        build_bank([tent_reviews], BankFiles(tmp_path / name), Options(weights=weights))
    assert (tmp_path / "old.jsonl").read_text() == (tmp_path / "new.jsonl").read_text() != ""


def test_the_cues_and_the_critic_learn_from_their_examples(tmp_path):
    usages = ["hiking", "long flights", "picnics", "sailing", "commuting", "rainy days"]
    rows = [Row("", "a bag", f"We grab it before {usage}.", ("?",), usage) for usage in usages]
    background = [Row("", "a bag", f"It is great for {usage}.", ()) for usage in usages]
    pairs = [Judged("a bag", usage, at < 3, "") for at, usage in enumerate(usages)]
    train_cues(rows, background, tmp_path, silent)
    train_critic(pairs, tmp_path, silent)
    found = find_candidates(
        "It is great for zoos. We grab it before zoos.", load_cues(tmp_path / CUES)
    )
    assert [each.sentence for each in found] == ["We grab it before zoos."]
    chances = Critic(Embedder(), tmp_path / CRITIC)([pair[:2] for pair in pairs])
    assert list(chances > 0.5) == [pair.worth for pair in pairs]


def test_the_critic_drops_what_goes_without_saying_or_makes_no_sense():
    worth = [("a thermos", "ice fishing"), ("a backpack", "long flights"), ("a lamp", "sewing")]
    worth += [("a jacket", "cycling"), ("a speaker", "the beach"), ("something", "working out")]
    idle = [("a mattress", "sleeping"), ("a mug", "drinking"), ("a bikini", "skiing")]
    idle += [("a pen", "writing"), ("a chair", "sitting"), ("something", "everything")]
    outcomes = [Outcome(1, None, usage, category=subject) for subject, usage in worth + idle]
    judged = criticised(outcomes, Critic(Embedder(), SHIPPED / CRITIC))
    right = [o.reason == (Reason.IDLE if (o.category, o.usage) in idle else None) for o in judged]
    assert sum(right) >= 10  # dropping all, or none, would give 6


@pytest.mark.parametrize(
    ("title", "subject"),
    [
        ("Norda LED Desk Lamp, Black", "an LED desk lamp"),
        ("Norda Camera Bag NX-BAG 20", "a camera bag"),
        ("Norda Nail Polish, Cherry Red", "some nail polish"),
    ],
)
def test_a_subject_has_capitals_only_for_initials(title, subject):
    about = listing(title, [])
    named = Namer(load_generator("nsqg"), "something").subjects([about])[about]
    assert named.split()[-1] == subject.split()[-1] and set(named.split()[1:]) <= {*subject.split()}


@pytest.mark.parametrize(
    ("title", "first", "second", "subject"),
    [
        ("Norda Guitar Foot Rest", "a guitar", "a foot rest", "a foot rest"),
        ("Norda Electric Guitar Case", "an electric case", "a guitar case", "a guitar case"),
        ("Birch Shirt", "a birch shirt", "a shirt", "a shirt"),
        ("Norda Guitar with Foot Rest", "a guitar", "a foot rest", "a guitar"),
        ("Norda Guitar, Foot Rest Included", "a guitar", "a foot rest", "a guitar"),
    ],
)
def test_the_order_of_a_title_s_words_decides_between_two_guesses(title, first, second, subject):
    assert chosen_subject(listing(title, []), [(first, 0.8), (second, 0.1)]) == subject


@pytest.mark.parametrize(
    ("title", "shelves", "guesses", "subject"),
    [
        ("2008 Norda Vela", ["Cars"], [("a sedan", 0.4), ("a car", 0.3)], "a car"),
        ("2008 Norda Vela", ["Cars", "Floor Mats"], [("a sedan", 0.4), ("a car", 0.3)], None),
        ("Norda Zoom Lens", ["Cameras"], [("a lens", 0.6), ("a camera", 0.3)], "a lens"),
        ("Norda Vela", ["Baby"], [("a seat", 0.4), ("a baby", 0.3)], None),
        (
            "Norda Coffeemaker",
            [],
            [("a coffeemaker", 0.3), ("a coffee maker", 0.3)],
            "a coffeemaker",
        ),
    ],
)
def test_a_doubtful_subject_stands_if_the_listing_backs_it(title, shelves, guesses, subject):
    assert chosen_subject(listing(title, shelves), guesses) == subject


def test_nsqg_has_learned_what_is_not_worth_asking():
    idle = [
        ("some music", "Great for listening."),
        ("vacuum", "Great for everything."),
        ("blender", "Great for blending things."),
        ("camera", "Great for taking pictures."),
        ("restaurant", "A good place for eating."),
        ("drill", "Great for doing the job."),
        ("tent", "It works well for me."),
    ]
    assert generate_questions(idle) == [None] * len(idle)


def test_a_group_can_be_left_out_of_training(real_data):
    examples = gather_examples([], real_data, "nsqg", ["cameras", "camera"])
    subjects = {r.questions[0] if r.category == NAMING else r.category for r in examples.rows}
    assert "a car" in subjects and "a camera" not in subjects
    for screened in (examples.background, examples.pairs):
        groups = {each.group for each in screened}
        assert "cars" in groups and "cameras" not in groups


def test_training_does_not_write_among_other_files(crschat, crowd_file, tmp_path):
    done = crschat("train-questions", crowd_file, "--out", tmp_path)
    assert (done.returncode, "holds something else" in done.stderr) == (2, True)


def test_scores_are_the_published_scorer_s():
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.rouge.rouge import Rouge

    questions = ["Do you want a hat for long walks?", "Is it a tent for two people?"]
    references = [["Do you want a hat for walks?", "A hat?"], ["Is it a tent for you?", "For two?"]]
    questions.append("Do you want a mug for tea?")
    references.append(["Do you want a mug for tea?", "Tea?"])
    meteor = evaluation.start_meteor()
    measures = evaluation.text_measures(questions, references, meteor)
    drawn = np.array([0, 1, 2, 2, 0])
    given = (
        {at: references[row] for at, row in enumerate(drawn)},
        {at: [questions[row]] for at, row in enumerate(drawn)},
    )
    expected = {
        evaluation.BLEU: Bleu(4).compute_score(*given, verbose=0)[0][3],
        evaluation.ROUGE: Rouge().compute_score(*given)[0],
    } | ({evaluation.METEOR: meteor.compute_score(*given)[0]} if meteor else {})
    assert {name: m(drawn) for name, m in measures.items()} == pytest.approx(expected)


def test_mcnemar_counts_only_disagreements():
    model, baseline = np.array([True] * 20), np.array([True] * 14 + [False] * 6)
    assert evaluation.mcnemar(model, baseline) == pytest.approx(2 * 0.5**6)


# Made up and model-labelled: a category, a sentence, and a word of its usage if it states one.
JUDGED = [
    ("backpack", "This pack is perfect for day hikes in the hills.", "hik"),
    ("blender", "We use it every morning for making smoothies.", "smoothie"),
    ("bike", "It has been great for commuting to the office.", "commut"),
    ("knife", "The thin blade is ideal for filleting fish.", "fish"),
    ("lamp", "Bright enough, and really good for reading in bed.", "reading"),
    ("jacket", "I bought it for skiing and it kept me dry.", "ski"),
    ("speaker", "A loud little thing, great for picnics.", "picnic"),
    ("vacuum", "It works well for picking up pet hair.", "pet hair"),
    ("backpack", "I waited for three weeks before it arrived.", None),
    ("blender", "Thanks to the seller for answering my email.", None),
    ("bike", "I paid too much for it, sadly.", None),
    ("knife", "Sorry for writing such a long review.", None),
    ("lamp", "I returned it and asked for a refund.", None),
    ("jacket", "I have been looking for this colour for ages.", None),
]


@pytest.mark.parametrize("model", ["nsqg", "nrqg", "tqg-cls"])
def test_a_shipped_adapter_keeps_its_quality(model):
    asked = generate_questions([row[:2] for row in JUDGED], model=model)
    right = [
        word in (question or "") if word else question is None
        for (*_, word), question in zip(JUDGED, asked, strict=True)
    ]
    assert sum(right) >= 12  # always asking, or never, would give 8 or 6
