# Without go-task installed: GOWORK=off go tool -modfile=tools/dev/go.mod task NAME
version: "3"

vars:
  TOOL: GOWORK=off go tool -modfile=tools/dev/go.mod

tasks:
  default:
    cmds: ["{{.TASK_EXE}} --list"]
    silent: true

  dev:
    desc: Run a whole world on this machine; flags follow --
    cmds: ["go run ./tools/areamesh dev {{.CLI_ARGS}}"]

  test:
    desc: Run every Go test; flags follow --
    cmds: ["go test work {{.CLI_ARGS}}"]

  bench:
    desc: Compare areamesh's cost with bare sockets and Colyseus; the number of rounds follows --
    cmds: ["tools/baselines/compare {{.CLI_ARGS}}"]

  lint:
    desc: Run golangci-lint and go vet
    cmds:
      - "{{.TOOL}} golangci-lint run ./..."
      - cd tools/example && "$(cd ../.. && GOWORK=off go tool -n -modfile=tools/dev/go.mod golangci-lint)" run ./...
      - go vet work

  web:install:
    dir: tools/web
    internal: true
    status: ["test node_modules/.package-lock.json -nt package-lock.json"]
    cmds: ["npm ci"]

  web:lint:
    desc: Check the JavaScript's types and lint it
    dir: tools/web
    deps: ["web:install"]
    cmds: ["npm run check", "npm run lint"]

  web:test:
    desc: Run the JavaScript's tests, in Node and in Chromium
    dir: tools/web
    deps: ["web:install"]
    cmds: ["npm test"]

  generate:
    desc: Regenerate the Go code of the .proto files, and docs/configuration.md
    cmds: ["{{.TOOL}} buf generate", "go test ./tools/cli -run Configuration -update"]

  freeze:
    desc: At a release, record the schemas that later ones must stay compatible with
    cmds:
      - "{{.TOOL}} buf breaking --against schemas/released.binpb"
      - "{{.TOOL}} buf build --exclude-source-info -o schemas/released.binpb"

  release:
    desc: Build archives of the command and the services into dist/; platforms such as linux/arm64 may follow --
    cmds: ["tools/release {{.CLI_ARGS}}"]

  build:
    desc: Build the command and the six services into bin/
    env:
      CGO_ENABLED: "0"
    cmds: ["go build -trimpath -o bin/ ./tools/areamesh ./services/cmd/..."]
