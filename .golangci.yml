version: "2"
run:
  build-tags: [all]
linters:
  enable: [bodyclose, errorlint, gocritic, lll, nilerr, nolintlint, rowserrcheck, unconvert, unparam]
  settings:
    lll: {line-length: 120, tab-width: 4}
    errcheck:
      # After a commit, its error says only that.
      exclude-functions:
        - (*database/sql.Tx).Rollback
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [lll], source: 'help:"'} # a struct tag cannot be broken
formatters:
  enable: [gofmt]
issues: {max-issues-per-linter: 0, max-same-issues: 0}
