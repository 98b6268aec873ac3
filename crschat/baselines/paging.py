"""`paging`: the lists of `upsrec-plus`, one after another, with no question ever asked.

A conversation has to beat this to be worth its turns.
"""

from crschat.recommender.plus.policy import PlusOutlook, UpsRecPlus
from crschat.recommender.policy import Candidate, Evidence, Pace


class Paging(UpsRecPlus):
    def consider(self, evidence: Evidence) -> "PagingOutlook":
        return PagingOutlook(self, evidence)


class PagingOutlook(PlusOutlook):
    def questions(self) -> list[Candidate]:
        return []

    def purpose_question(self) -> None:
        return None

    def prefers_asking(self, pace: Pace) -> bool:
        return False
