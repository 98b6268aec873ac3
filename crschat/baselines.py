"""`crschat.baselines.scpr` and its like: the short import paths that plug-ins may use."""

import sys

from crschat.recommender.baselines import crm_and_ear, rules, scpr, unicorn

crm = ear = crm_and_ear
mf = maxent = maxent_plus = paging = rules
__all__ = ["crm", "ear", "maxent", "maxent_plus", "mf", "paging", "scpr", "unicorn"]
sys.modules.update({f"{__name__}.{name}": globals()[name] for name in __all__})
