"""Popularity, moved by the answers. It counts the work that it is made to do."""

from collections import Counter

import numpy as np

from crschat.recommender.policy import PACES, Candidate, Outlook, best

work = Counter()


class Toy:
    def __init__(self, catalog, weights):
        self.catalog, self.weights = catalog, weights
        self.attribute_vectors = np.eye(len(catalog.attributes), 20, dtype=np.float32)

    @classmethod
    def train(cls, data, seed, progress):
        work["trainings"] += 1
        print("Counting fans")
        return {"fans": data.likes.sum(0) / data.likes.nnz}

    def consider(self, evidence):
        work["turns"] += 1
        return ToyOutlook(self, evidence)


class ToyOutlook(Outlook):
    def __init__(self, policy, evidence):
        self.policy, self.evidence = policy, evidence
        self.said = np.zeros(len(policy.catalog.attributes))
        for answer in evidence.answers:
            self.said[answer.attribute] = 1 if answer.reply == "yes" else -2
        self.embedding = self.said @ policy.attribute_vectors
        self.scores = policy.weights["fans"] + policy.catalog.has @ self.said
        self.scores[evidence.ruled_out] = -np.inf

    def questions(self):
        unasked = (self.said == 0) & self.policy.catalog.askable
        worth = np.where(unasked, self.policy.worth(self), -np.inf)
        return [Candidate(attribute, 0) for attribute in best(worth, 1).tolist()]

    def prefers_asking(self, pace):
        return len(self.evidence.turns) < 1 + 2 * PACES.index(pace)
