# `pre-commit install` turns this on.
repos:
  - repo: local
    hooks:
      - id: opweave-fresh
        name: generated/ matches ops.yaml
        entry: make --silent fresh
        language: system
        pass_filenames: false
        always_run: true
