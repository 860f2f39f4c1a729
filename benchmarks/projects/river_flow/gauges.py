"""Daily gauge readings and sliding windows."""
import numpy as np
import pandas as pd

FEATURES = ["rain", "temp", "flow"]


def load_station(days=60, seed=0):
    # made-up numbers until the hydrology bureau sends the real file
    rng = np.random.default_rng(seed)
    rain = rng.gamma(1.0, 4.0, days)
    df = pd.DataFrame({
        "date": pd.date_range("2023-04-01", periods=days),
        "rain": rain,
        "temp": 15 + 0.1 * np.arange(days) + rng.normal(0, 1, days),
        "flow": 20 + np.convolve(rain, [0.2, 0.9, 0.5])[:days],
    })
    df["season"] = np.where(df["date"].dt.month < 5, "dry", "wet")
    return df


def standardise(df):
    out = df.copy()
    out[FEATURES] = (df[FEATURES] - df[FEATURES].mean()) / df[FEATURES].std()
    return out


def make_windows(df, lookback, horizon):
    values = df[FEATURES].to_numpy()
    flow = df["flow"].to_numpy()
    xs, ys = [], []
    for start in range(len(df) - lookback - horizon + 1):
        xs.append(values[start:start + lookback])
        ys.append(flow[start + lookback:start + lookback + horizon])
    return np.array(xs, dtype="float32"), np.array(ys, dtype="float32")
