"""Policies that learn a vector for each user, item and attribute, and how they meet a stranger."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from crschat.catalog.catalog import Catalog
from crschat.recommender.policy import Evidence, Weights


class Embeddings:
    def __init__(self, catalog: Catalog, weights: Weights) -> None:
        self.catalog, self.weights = catalog, weights
        self.items = weights["items"].astype(np.float32)
        self.attribute_vectors = weights["attributes"].astype(np.float32)

    def first_embedding(self, person: Evidence) -> np.ndarray:
        if person.user is not None and "user.vectors" in self.weights:
            return np.asarray(self.weights["user.vectors"][person.user], np.float32)
        liked = list(person.history + person.likes)
        if not liked:
            return self.weights["average_user"]
        return np.asarray(self.items[liked].mean(0) @ self.weights["fold_in"])


def for_strangers(weights: Weights, likes: csr_array) -> Weights:
    """The average user, and the linear map from a person's mean item to their embedding."""
    users = weights["user.vectors"]
    mean_items = diags_array(1 / np.maximum(likes.sum(1), 1)) @ likes @ weights["items"]
    ridge = mean_items.T @ mean_items + 0.01 * np.eye(users.shape[1])
    fold_in = np.linalg.solve(ridge, mean_items.T @ users)
    return {"average_user": users.mean(0), "fold_in": fold_in.astype(np.float32)}
