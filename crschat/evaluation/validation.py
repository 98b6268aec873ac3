"""The short report that ends a training."""

from crschat.recommender.policy import Weights


def format_validation(weights: Weights) -> list[str]:
    """How a policy did on the likes that it held out while training, if it measured that."""
    if "validation" not in weights:
        return []
    users, popular, unasked, asked, questions = weights["validation"].tolist()
    return [
        f"NDCG@10 in {users:,.0f} simulated conversations about held-out likes:",
        f"  {popular:.3f}  most popular items",
        f"  {unasked:.3f}  this model, before anything is said",
        f"  {asked:.3f}  this model, after an opening wish and {questions:.0f} answers",
    ]
