"""One turn of a practice conversation, and what it earns."""

from dataclasses import replace

import numpy as np

from crschat.baselines.filtering import Filtered
from crschat.recommender.policy import MAX_TURNS, Evidence, Rejection, Seeking
from crschat.recommender.qlearning import Outcome, Rewards
from crschat.recommender.simulation import SimulatedUser


def rewards_for(
    seeking: Seeking, yes: float, no: float, rejected: float, discount: float
) -> Rewards:
    """Success earns 1 as published or, with several targets, the list's NDCG as in UpsRec."""
    graded = Rewards(np.array([[yes], [no], [0], [rejected]]), -0.3, discount)
    if seeking == "several":
        return graded
    return replace(graded, by_outcome=np.array([[yes], [no], [1], [rejected]]), per_ndcg=0)


def take_turn(
    user: SimulatedUser, outlook: Filtered, attribute: int | None, rewards: Rewards
) -> tuple[float, Evidence | None]:
    """Ask about the attribute, or with None recommend. Gives the reward, and how to go on."""
    earned = rewards.by_outcome[:, 0]
    if attribute is not None:
        answer = user.answer(attribute)
        reward = earned[Outcome.YES if answer.reply == "yes" else Outcome.NO]
        evidence = outlook.evidence.after(answer)
    elif ndcg := user.ndcg(items := outlook.top()):
        return earned[Outcome.ACCEPTED] + rewards.per_ndcg * ndcg, None
    else:
        reward = earned[Outcome.REJECTED]
        evidence = outlook.evidence.after(Rejection(tuple(items.tolist())))
    if len(evidence.turns) == MAX_TURNS - 1:
        return reward + rewards.out_of_turns, None
    return reward, evidence
