"""One turn of a practice conversation, and what it earns."""

import numpy as np

from crschat.baselines.filtering import Filtered
from crschat.recommender.policy import MAX_TURNS, Evidence, Rejection, Seeking
from crschat.recommender.qlearning import Outcome, Rewards
from crschat.recommender.simulation import SimulatedUser


def rewards_for(seeking: Seeking, yes: float, turn_cost: float, discount: float) -> Rewards:
    """Success earns 1 as published or, with several targets, the list's NDCG as in UpsRec.

    A no and a rejected list each cost `turn_cost`, and running out of turns three times that.
    """
    success = float(seeking == "one")
    by_outcome = np.array([[yes], [-turn_cost], [success], [-turn_cost]])
    return Rewards(by_outcome, -3 * turn_cost, discount, per_ndcg=1 - success)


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
