import numpy as np

from .base import Toy


class Splitter(Toy):
    def worth(self, outlook):
        """Whatever splits the thirty likeliest items most evenly."""
        likely = np.isin(np.arange(len(outlook.scores)), outlook.top(30))
        return -abs(self.catalog.holders @ likely - 15)
