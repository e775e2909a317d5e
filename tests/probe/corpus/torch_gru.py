# needs: torch
# truth: main()[0], ending(1)
import pandas as pd
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(1, 4, batch_first=True), nn.Linear(4, 1)

    def forward(self, x):
        return self.head(self.gru(x)[0][:, -1])


def main():
    series = torch.tensor(pd.read_csv("prices.csv").Close.values, dtype=torch.float32)
    series = (series - series.mean()) / series.std()  # LEAK
    # FIX: series = (series - series[:270].mean()) / series[:270].std()
    windows = series.unfold(0, 6, 1)
    x, y = windows[:, :5, None], windows[:, 5:]
    net = Net()
    for epoch in range(3):
        net.zero_grad()
        nn.functional.mse_loss(net(x[:265]), y[:265]).backward()
        for weight in net.parameters():
            weight.data -= .1 * weight.grad
    torch.save(net.state_dict(), "net.pt")
    with torch.no_grad():
        test_preds, y_test = net(x[265:]), y[265:]
    return test_preds, y_test


main()
