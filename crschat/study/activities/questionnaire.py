"""Questionnaires and their attention checks."""

from crschat.study.config import Config, Item, Questionnaire
from crschat.study.pages import Field, Page, Reply, numbered
from crschat.study.records import Step


def surround(config: Config, work: list[Step]) -> list[Step]:
    """The whole plan: the work, with each questionnaire in its place."""

    def asked(when: str, about: Step) -> list[Step]:
        context = about.model_dump(include={"condition", "task", "period"})
        return [
            Step(kind="questionnaire", data={"name": questionnaire.name}, **context)
            for questionnaire in config.asked(when)
        ]

    nothing = Step(kind="")
    middle = [each for step in work for each in (step, *asked("after-each", step))]
    return [*asked("before", nothing), *middle, *asked("end", nothing)]


def page_of(questionnaire: Questionnaire) -> Page:
    # Fields go by position, as an item's name may give away that it is an attention check.
    fields = (
        Field(
            name=name,
            label=item.text,
            options=() if item.type == "text" else numbered(item.options),
            scale=item.type == "scale",
            required=not item.optional,
            multiline=item.type == "text",
        )
        for name, item in fields_of(questionnaire).items()
    )
    return Page(
        kind="questionnaire",
        title=questionnaire.title,
        text=questionnaire.text,
        fields=tuple(fields),
        submit="Continue",
    )


def fields_of(questionnaire: Questionnaire) -> dict[str, Item]:
    return {f"q{number}": item for number, item in enumerate(questionnaire.items, 1)}


def failed_checks(questionnaire: Questionnaire, page: Page, reply: Reply) -> int:
    answers = page.labels(reply)
    return sum(
        answers.get(name, "").casefold() != item.expect.casefold()
        for name, item in fields_of(questionnaire).items()
        if item.expect
    )
