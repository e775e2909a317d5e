- id: hindcheck
  name: hindcheck
  description: Audit the forecasts, claims and pipelines that the project lists
  entry: hindcheck audit
  language: python
  pass_filenames: false
  # A leak can come from any file that a pipeline reads or imports, or from deleting one.
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
