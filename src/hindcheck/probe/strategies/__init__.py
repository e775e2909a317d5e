"""Find a program's trading strategies, by what its numbers do.

A position is a forecast whose target is the return that it earns. The `market` finds returns and
`prices` in the data, and so the time of each fill. Positions are found

- in arrays, by `products`, which `factors` and `totals` tell from features, and by
  their `earnings` alone;
- in the `events` of loops, by `ledgers` and `round_trips`, or in what they hold between the dates
  of `rebalancing`;
- in backtesting libraries, by `portfolios`.

`selection` keeps those that are results, each as a `strategy`, and `searches` adds the choice among
their variants. Earnings that are left `unexplained` bar a pass.
"""
