# One static binary and the public certificate authorities, run by a user without privileges.
# The context is the root of a Go module: this one, or a game's. PACKAGE is any main package in it.
#
#   docker build -f deploy/Dockerfile -t areamesh .
#   docker build -f deploy/Dockerfile -t areamesh-gateway --build-arg PACKAGE=./services/cmd/gateway .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG PACKAGE=./tools/areamesh
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOWORK=off CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/areamesh "$PACKAGE"

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/areamesh /areamesh
USER 65532:65532
ENTRYPOINT ["/areamesh"]
