version: "2"
run:
  allow-parallel-runners: true
  build-tags: [curl]
linters:
  default: standard
  enable: [errorlint, misspell, unconvert, bodyclose, nolintlint, forbidigo]
  settings:
    forbidigo:
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|context\.(With(Timeout|Deadline|Cancel)|AfterFunc))$
          msg: logic is given its clock, and waits through package task
        - pattern: ^rand\.(N|Int.*|Uint.*|Float.*|NormFloat64|ExpFloat64|Perm|Shuffle|Text)$
          msg: logic is given its randomness, or draws it through package task
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: "^(internal/(sim|control|model|edge/(clients|view)|protocol/wire|process/(bus|node))|pkg/(game|motion|arena))/"}
      - {linters: [forbidigo], path: _test\.go$}
      # Only two kinds of event can fail, and tests check those.
      - {linters: [errcheck], path: _test\.go$, text: "\\.Step` is not checked"}
formatters:
  enable: [gofmt]
