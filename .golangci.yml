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
            - {pkg: github.com/areamesh/areamesh/internal/sim/area, desc: "an area runs the game, not the other way"}
            - {pkg: github.com/areamesh/areamesh/internal/sim/content, desc: "an area runs the game, not the other way"}
        entity:
          files: ["${base-path}/internal/model/entity/**", "!$test"]
          deny:
            - {pkg: github.com/areamesh/areamesh/internal/sim/area, desc: "entities know nothing of areas"}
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
          files: ["${base-path}/internal/sim/area/**", "${base-path}/internal/model/entity/**", "${base-path}/internal/model/feed/**", "${base-path}/internal/model/geo/**", "${base-path}/internal/sim/spatial/**", "${base-path}/internal/protocol/wire/**", "${base-path}/internal/edge/view/**", "${base-path}/internal/control/balance/**", "${base-path}/internal/sim/content/**", "${base-path}/pkg/game/**", "${base-path}/pkg/motion/**", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: "a core does no I/O"}
            - {pkg: net, desc: "a core does no I/O"}
            - {pkg: os, desc: "a core does no I/O"}
            - {pkg: crypto/rand, desc: "a replay must be exact"}
            - {pkg: github.com/areamesh/areamesh/internal/process/bus, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/process/proc, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/control/catalog, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/storage/store, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/storage/journal, desc: "a core does no I/O"}
            - {pkg: github.com/areamesh/areamesh/internal/protocol/udp, desc: "a core does no I/O"}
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
