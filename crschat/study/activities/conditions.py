"""The conditions of a conversation study, each domain and policy loaded once for everyone."""

from collections.abc import Iterable
from pathlib import Path

from crschat.dialogue.conversation import Conversation
from crschat.domain import Domain, load_domain
from crschat.errors import CrschatError
from crschat.locations import MANIFEST, expanded
from crschat.study import fingerprint
from crschat.study.config import Condition, Config
from crschat.study.settings import CONFIG


class Conditions:
    def __init__(self, config: Config, folder: Path) -> None:
        self._conditions = {condition.name: condition for condition in config.conditions}
        self.domains: dict[str, Domain] = {}
        """By condition."""
        self.fingerprints: dict[str, str] = {}
        self.warnings: list[str] = []
        loaded: dict[str, Domain] = {}
        for number, condition in enumerate(config.conditions, 1):
            key = "domain"
            try:
                if condition.domain not in loaded:
                    loaded[condition.domain] = _load(condition.domain, folder)
                domain = self.domains[condition.name] = loaded[condition.domain]
                key = "policy"
                domain.policy(condition.policy)
                key = "wording"
                self._prepare(condition, domain)
            except CrschatError as error:
                place = f"conditions.{key} (conditions #{number})"
                raise CrschatError(f"{folder / CONFIG}: {place}: {error}") from error

    def start(self, name: str, likes: Iterable[str] = (), seed: int = 0) -> Conversation:
        condition = self._conditions[name]
        return self.domains[name].start(
            likes=likes,
            policy=condition.policy,
            pace=condition.pace,
            wording=condition.wording,
            seed=seed,
        )

    def _prepare(self, condition: Condition, domain: Domain) -> None:
        manifest, name = domain.manifest, condition.domain
        # The names of a domain's files hold their checksums, which loading verifies.
        model = [manifest.parts, manifest.wording, domain.weights_file(condition.policy)]
        bank = [(q.text, q.usage, q.attribute, q.named, q.support) for q in domain.questions]
        self.fingerprints[f"the {condition.policy} model of {name}"] = fingerprint.of_values(model)
        self.fingerprints[f"the question bank of {name}"] = fingerprint.of_values(bank)
        if condition.wording == "usage" and not domain.words.questions:
            self.warnings.append(
                f"{name} has no usage questions, so the condition {condition.name!r} will only ask "
                f"plain ones; `crschat build-questions REVIEWS --domain {name}` makes some."
            )
        # What loads lazily loads now, and not during someone's first turn.
        chat = self.start(condition.name)
        chat.next()
        chat.say("something like this")


def _load(name: str, folder: Path) -> Domain:
    beside = folder / expanded(name)
    return load_domain(beside if (beside / MANIFEST).is_file() else name)
