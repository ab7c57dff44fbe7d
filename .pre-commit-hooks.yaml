- id: warplint
  name: warplint
  description: Check numba.cuda kernels and their launches, with no GPU.
  entry: warplint check --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
