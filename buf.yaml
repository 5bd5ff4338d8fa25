version: v2
modules:
  - path: .
    includes: [schemas, internal/model/pb]
breaking:
  use: [WIRE_JSON]
