version: "2"
run:
  build-tags: [all]
linters:
  enable: [bodyclose, errorlint, gocritic, nilerr, nolintlint, rowserrcheck, unconvert, unparam]
  settings:
    errcheck:
      # After a commit, its error says only that.
      exclude-functions:
        - (*database/sql.Tx).Rollback
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues: {max-issues-per-linter: 0, max-same-issues: 0}
