version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - exhaustive
    - gocritic
    - gocyclo
    - nilerr
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  settings:
    exhaustive:
      default-signifies-exhaustive: true
      package-scope-only: true
      ignore-enum-types: 'fyne\.io/.*|sqlite3\.ErrNo|gguf_parser\.'
    gocritic:
      disabled-checks:
        - dupSubExpr # fires on the code that cgo generates
    gocyclo:
      min-complexity: 18
    errcheck:
      # Where a close can lose data, the code checks it.
      exclude-functions:
        - (io.ReadCloser).Close
        - (net.Listener).Close
        - (*os.File).Close
        - os.Remove
        - (*database/sql.Rows).Close
        - (*github.com/gofrs/flock.Flock).Close
        - (*tokgauge/app/store.Store).Close

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
