"""Which of a run's values are forecasts, and when each was made. No variable's name decides.

`discovery` chooses among the `candidates`: the `scored` pairs, and failing those the `unscored`
values. It tells which side is the actual by `roles` and, in a table, by `columns`. `likeness` finds
the repeats. `outputs` puts each in a form that two runs can be compared in.

`placing` keeps those whose `periods` are not of training rows. `origins` finds the `timing` of
each: from what the program `stated`, by `matching` its actuals with the `series` of the data, which
may be `ready_made` labels, or by `counting` the actuals that an alteration moves.

`searches` finds where the best of a model's settings is picked, and each such pick is one of the
`choices`, which are tested as forecasts are.
"""
