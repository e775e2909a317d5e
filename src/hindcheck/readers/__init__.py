"""From someone's files or DataFrames to `Forecasts`."""
