"""A reconstruction of the 2024 thesis, faults included. It is not the author's code.

That code is not public. This package is written from Sections 2 to 4 of the re-examination, and
docs/reproducing.md lists each choice made where the paper is silent. Finding a fault here shows
that a rule works, not that the original had the fault.
"""
