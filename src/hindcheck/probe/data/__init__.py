"""The data that a pipeline reads, and other futures for it.

`sources` gathers what a script read, and `files` opens it. `tables` tells each table's
measurements from its keys and its clock (`times`). `history` puts all the tables on one timeline,
and `alter` gives them other values after a cut.
"""
