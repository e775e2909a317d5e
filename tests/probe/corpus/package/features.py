def build(frame):
    frame = frame.copy()
    frame["y"] = frame.Close.shift(-1) / frame.Close - 1
    peak = frame.Close.max()  # LEAK
    # FIX: peak = frame.Close.cummax()
    frame["drawdown"] = (frame.Close / peak - 1) ** 2
    return frame.dropna()
