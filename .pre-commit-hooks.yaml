- id: hindcheck
  name: hindcheck
  description: Audit the forecasts, claims and pipelines that the project lists
  # The hook's own environment lacks the libraries that the project's pipelines need.
  entry: hindcheck audit --find-python
  language: python
  pass_filenames: false
  # A leak can come from any file that a pipeline reads or imports, or from deleting one.
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
