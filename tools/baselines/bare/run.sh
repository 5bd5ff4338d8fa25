#!/usr/bin/env bash
# Usage: run.sh N. Runs the bare-socket floor with N clients and prints one JSON line.
set -euo pipefail
clients=${1:?usage: run.sh N}
work=${TMPDIR:-/tmp}/baseline-bare
mkdir -p "$work"
install -m 644 "$(dirname "$0")"/{main.go,go.mod,go.sum} "$work"
cd "$work"
GOWORK=off go build -o bare .
ulimit -n "$(ulimit -Hn)"
taskset -c 0 ./bare server "$clients" &
server=$!
trap 'kill "$server" 2>/dev/null || true; wait' EXIT
sleep 0.3
taskset -c 1 ./bare clients "$clients"
wait "$server"
trap - EXIT
