"""Reading a project's repository without running any of it: its files, code and requirements."""
