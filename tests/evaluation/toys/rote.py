import numpy as np

from toys.base import Toy


class Rote(Toy):
    def worth(self, outlook):
        return -np.arange(len(outlook.said))
