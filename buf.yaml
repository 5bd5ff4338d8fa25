version: v2
modules:
  - path: .
    includes: [schemas, internal/pb]
breaking:
  use: [WIRE_JSON]
