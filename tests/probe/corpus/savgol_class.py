# truth: Model.last, ending(1)
import numpy as np
import pandas as pd
from scipy.signal import savgol_filter


class Model:
    def __init__(self, path):
        self.prices = pd.read_csv(path)["Close"].values

    def prepare(self):
        self.smooth = savgol_filter(self.prices, 9, 2)  # LEAK
        # FIX: self.smooth = np.convolve(self.prices, np.ones(9) / 9)[:len(self.prices)]

    def run(self):
        self.prepare()
        self.y_test = self.prices[250:]
        self.predictions = Model.last = (self.smooth[249:-1] + self.prices[249:-1]) / 2


Model("prices.csv").run()
