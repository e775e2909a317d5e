"""The data that a pipeline reads, and other futures for it.

`sources` gathers what a script read, and `files` opens it, with `delimited` for text. `tables`
tells a table's measurements from its keys and its clock (`times`), and `cells` reads those that are
spelled as text. `history` puts all the tables on one timeline, and `alter` changes it after a cut.
"""
