version: v2
plugins:
  - local: [go, tool, -modfile=tools/dev/go.mod, protoc-gen-go]
    out: .
    opt: paths=source_relative
