version: "2"
run:
  build-tags: [extra]
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, revive, unconvert, unparam, copyloopvar, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
        - name: indent-error-flow
        - name: var-naming
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
