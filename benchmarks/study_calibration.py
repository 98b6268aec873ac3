"""How often the study report finds an effect that was planted, and one that was not.

    python benchmarks/study_calibration.py --design within --effect 0

Every study is simulated afresh through the participants' pages and given to the real report. The
two conditions are the same but for the planted effect, so any other finding is a false one.
"""

import argparse
import json
import re
import tempfile
from contextlib import closing
from pathlib import Path

from scipy.stats import binomtest

from crschat.cli import show_progress
from crschat.progress import track
from crschat.study.folder import create, load_activity
from crschat.study.pilot import simulate
from crschat.study.results import build_report, read_data

SCALES = re.compile("^List rating|:")
"""The measures that the effect is planted in."""


def share(outcomes: list[bool]) -> str:
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    hits, runs = sum(outcomes), len(outcomes)
    return f"{hits}/{runs} = {hits / runs:.1%} [{low:.1%}, {high:.1%}]"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    designs = ["within", "between", "pointwise", "pairwise"]
    parser.add_argument("--design", choices=designs, default="within")
    parser.add_argument("--domain", default="lastfm")
    parser.add_argument("--effect", type=float, default=0, help="in scale points")
    parser.add_argument("--participants", type=int, default=20)
    parser.add_argument("--studies", type=int, default=200)
    options = parser.parse_args()

    rating = options.design in ("pointwise", "pairwise")
    changes = {
        'wording = "usage" ': 'wording = "plain" ',
        'design = "within"': f'design = "{options.design}"',
        'method = "pointwise"': f'method = "{options.design}"',
    }
    with tempfile.TemporaryDirectory() as name:
        settings, *_ = create(Path(name), "rating" if rating else "conversation", options.domain)
        for old, new in changes.items():
            settings.write_text(settings.read_text("utf-8").replace(old, new), "utf-8")
        activity = load_activity(Path(name))
    assert all(condition.wording == "plain" for condition in activity.config.conditions)

    wrong, wrong_uncorrected, found = [], [], []
    with show_progress() as progress:
        for seed in track(range(options.studies), "Studies", progress):
            store = simulate(activity, options.participants, options.effect, seed)
            with closing(store):
                findings = build_report(read_data(store)).findings
            scores = [f for f in findings if rating or SCALES.search(f.contrast.measure.name)]
            planted = scores if options.effect else []
            null = [finding for finding in findings if finding not in planted]
            found.append(any(finding.significant for finding in planted))
            wrong.append(any(finding.significant for finding in null))
            wrong_uncorrected.append(any(finding.contrast.test.p < 0.05 for finding in null))
    result = {"false finding": share(wrong), "without correction": share(wrong_uncorrected)}
    print(json.dumps(result | ({"effect found": share(found)} if options.effect else {}), indent=1))


if __name__ == "__main__":
    main()
