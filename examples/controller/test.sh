#!/usr/bin/env bash
# Runs the controller's tests on a real kube-apiserver and etcd. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")"
exec ../../.ci/envtest go test -count=1 "$@" ./...
