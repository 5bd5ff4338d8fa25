version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [errorlint, misspell, unconvert, bodyclose, nolintlint, depguard, forbidigo]
  settings:
    depguard:
      rules:
        libraries:
          files: ["${base-path}/internal/**", "${base-path}/pkg/**", "${base-path}/schemas/*.go", "!$test"]
          deny:
            - {pkg: github.com/areamesh/areamesh/services, desc: "only tools may import a service"}
            - {pkg: github.com/areamesh/areamesh/tools, desc: "nothing outside tools may import them"}
        bodies:
          files: ["${base-path}/internal/**", "${base-path}/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/areamesh/areamesh/internal/services, desc: "services share nothing but NATS"}
        services:
          files: ["${base-path}/services/**", "!${base-path}/services/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/areamesh/areamesh/services, desc: "services share nothing but NATS"}
            - {pkg: github.com/areamesh/areamesh/tools, desc: "nothing outside tools may import them"}
        game:
          files: ["${base-path}/pkg/game/**", "!$test"]
          deny:
            - {pkg: github.com/areamesh/areamesh/internal/area, desc: "an area runs the game, not the other way"}
            - {pkg: github.com/areamesh/areamesh/internal/stage, desc: "an area runs the game, not the other way"}
        entity:
          files: ["${base-path}/internal/entity/**", "!$test"]
          deny:
            - {pkg: github.com/areamesh/areamesh/internal/area, desc: "entities know nothing of areas"}
            - {pkg: github.com/areamesh/areamesh/pkg/game, desc: "the game API is built on entities"}
        foundations:
          files: ["${base-path}/pkg/motion/**", "${base-path}/schemas/*.go", "!$test"]
          deny:
            - {pkg: github.com/areamesh/areamesh/internal, desc: "these are at the bottom"}
            - {pkg: github.com/areamesh/areamesh/pkg/game, desc: "these are at the bottom"}
        arena:
          files: ["${base-path}/pkg/arena/**", "!$test"]
          deny:
            - {pkg: github.com/areamesh/areamesh/internal, desc: "the stock game has only what any game has"}
        cores:
          files: ["${base-path}/internal/area/**", "${base-path}/internal/entity/**", "${base-path}/internal/feed/**", "${base-path}/internal/geo/**", "${base-path}/internal/space/**", "${base-path}/internal/wire/**", "${base-path}/internal/view/**", "${base-path}/internal/balance/**", "${base-path}/internal/stage/**", "${base-path}/pkg/game/**", "${base-path}/pkg/motion/**", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: "a core does no I/O"}
            - {pkg: net, desc: "a core does no I/O"}
            - {pkg: os, desc: "a core does no I/O"}
            - {pkg: crypto/rand, desc: "a replay must be exact"}
            - {pkg: github.com/areamesh/areamesh/internal/bus, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/proc, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/registry, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/store, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/journal, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/udp, desc: "a core does no I/O"}
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: a core is given its time
        - pattern: ^rand\.(N|Int.*|Uint.*|Float.*|NormFloat64|ExpFloat64|Perm|Shuffle)$
          msg: a core is given its randomness
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: "^(internal/(area|entity|feed|geo|space|wire|view|balance|hub|stage|migration)|pkg/(game|motion|arena))/"}
      - {linters: [forbidigo], path: _test\.go$}
formatters:
  enable: [gofmt]
