version: "2"
run:
  build-tags: [all]
linters:
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, nolintlint, rowserrcheck, unconvert, unparam]
  settings:
    misspell: {locale: UK, mode: restricted}
    errcheck:
      # After a commit, Rollback's error says only that; the others are closed after reading.
      exclude-functions:
        - (*database/sql.Tx).Rollback
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues: {max-issues-per-linter: 0, max-same-issues: 0}
