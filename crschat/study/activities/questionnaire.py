"""Questionnaires and their attention checks."""

from crschat.study.config import Config, Questionnaire, QuestionnaireItem
from crschat.study.pages import Field, Page, PageReply, numbered
from crschat.study.records import PlanStep


def surround(config: Config, work: list[PlanStep]) -> list[PlanStep]:
    """The whole plan: the work, with each questionnaire in its place."""

    def asked(when: str, about: PlanStep) -> list[PlanStep]:
        context = about.model_dump(include={"condition", "task", "period"})
        return [
            PlanStep(kind="questionnaire", data={"name": questionnaire.name}, **context)
            for questionnaire in config.asked(when)
        ]

    nothing = PlanStep(kind="")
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


def fields_of(questionnaire: Questionnaire) -> dict[str, QuestionnaireItem]:
    return {f"q{number}": item for number, item in enumerate(questionnaire.items, 1)}


def failed_checks(questionnaire: Questionnaire, page: Page, reply: PageReply) -> int:
    answers = page.labels(reply)
    return sum(
        answers.get(name, "").casefold() != item.expect.casefold()
        for name, item in fields_of(questionnaire).items()
        if item.expect
    )
