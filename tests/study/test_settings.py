import pytest

from crschat.errors import CrschatError
from crschat.study.config import read_config


def test_the_default_compares_purpose_led_with_plain_questions_and_disowns_its_scale(make):
    bench = make()
    config = bench.load().config
    assert [condition.wording for condition in config.conditions] == ["usage", "plain"]
    assert "NOT a validated scale" in (bench.folder / "study.toml").read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conditions__1__pace": "fast"}, "conditions.pace (conditions #2): should be 'quick'"),
        ({"conditions__0__wordng": "plain"}, "did you mean wording?"),
        ({"conditions__1__name": "purpose"}, "conditions.name: 'purpose' is used twice"),
        ({"conditions__0__domain": "nowhere"}, "conditions.domain (conditions #1): No domain"),
        ({"conditions__1__policy": "upsrec"}, "conditions.policy (conditions #2): The domain"),
        ({"conditions__1__policy": "magic"}, "conditions.policy (conditions #2): No policy"),
        ({"conversation__design": "mixed"}, "conversation.design: should be 'within'"),
        ({"participants__max_at_once": 0}, "participants.max_at_once: should be greater"),
        ({"participants__idle_minutes": "ten"}, "participants.idle_minutes: should be a valid"),
        ({"participants__design": "within"}, "under the wrong heading"),
        ({"completion__url": "javascript:alert(1)"}, "completion.url"),
        ({"consent": {}}, "consent.text: is missing"),
        ({"consent": "yes"}, "consent: should be a table"),
        ({"tasks": []}, "tasks: is missing"),
        ({"kind": "rating"}, 'conditions: belongs to kind = "conversation"'),
        ({"format": 2}, "newer crschat"),
        (
            {"questionnaires__1__items__2__expect": "Blue"},
            "questionnaires.items.expect (questionnaires #2, items #3): must be one of",
        ),
        ({"questionnaires__0__items__0__options": ["a", "b"]}, "'ease' need equally many"),
    ],
)
def test_errors_name_the_key(make, change, message):
    with pytest.raises(CrschatError) as error:
        make(**change).load()
    assert "study.toml" in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(make, encoding):
    folder = make("rating").folder
    clean, path = read_config(folder), folder / "study.toml"
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert read_config(folder) == clean


def test_broken_toml_names_the_line(make):
    folder = make("rating").folder
    (folder / "study.toml").write_text('title = "a"\nkind = rating\n')
    with pytest.raises(CrschatError, match="line 2"):
        read_config(folder)


def test_init_keeps_what_is_there(tmp_path, crschat):
    (tmp_path / "questions.csv").write_text("question\nMine?\n")
    assert crschat("study", "init", tmp_path, "--kind", "rating")[0] == 0
    written = (tmp_path / "study.toml").read_bytes()
    status, _, error = crschat("study", "init", tmp_path, "--kind", "collection")
    assert (status, error.count("\n")) == (2, 1)
    assert (tmp_path / "study.toml").read_bytes() == written
    assert (tmp_path / "questions.csv").read_text() == "question\nMine?\n"


@pytest.mark.parametrize("command", ["serve", "report", "export", "pilot"])
def test_a_folder_without_a_study_gets_one_line(tmp_path, crschat, command):
    status, _, error = crschat("study", command, tmp_path)
    assert (status, error.count("\n")) == (2, 1)
    assert "study init" in error
    assert not list(tmp_path.iterdir())
