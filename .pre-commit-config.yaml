# The hooks run the tools of the active environment: pip install -e '.[test,lint]'
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy --strict
        language: system
        files: ^(warplint|rules)/
        pass_filenames: false
      - id: layers
        name: import-linter
        entry: lint-imports
        language: system
        files: ^(warplint|rules)/
        pass_filenames: false
      - id: rule-pages
        name: rule pages
        entry: python scripts/rule_pages.py
        language: system
        files: ^(rules/|docs/rules/|warplint/catalogue\.py)
        pass_filenames: false
