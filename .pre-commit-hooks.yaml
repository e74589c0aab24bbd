- id: wfgov
  name: wfgov
  description: Stops a commit that lets an agent workflow do more than was approved
  language: python
  entry: wfgov check --staged
  # It reads the index itself, and must also run when only a deletion is staged.
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
