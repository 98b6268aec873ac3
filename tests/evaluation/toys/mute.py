import numpy as np

from toys import base


class Mute(base.Toy):
    def worth(self, outlook):
        return -np.inf
