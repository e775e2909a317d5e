"""The part of the probe that runs beside the user's code, in the user's interpreter.

That interpreter may be Python 3.8 with pandas 1.5 and no hindcheck. So this package imports only
itself, the standard library and NumPy, and hands back only built-in types and NumPy arrays.
"""
