#!/usr/bin/env bash
# Writes the files from which an overlay makes its Secrets. Git ignores them, and those that exist are kept.
set -euo pipefail
overlay="$(dirname "$0")/overlays/${1:?Name an overlay: dev or production.}"
[ -d "$overlay" ] || { echo "There is no $overlay." >&2; exit 1; }
umask 077
mkdir -p "$overlay/secrets"

random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
write() { [ -e "$overlay/secrets/$1.env" ] || printf '%s\n' "${@:2}" >"$overlay/secrets/$1.env"; }

password=$(random)
host=$([ "$1" = dev ] && echo valkey || echo redis.example.invalid)
write store "KINFLOW_REDIS=redis://:$password@$host:6379" "KINFLOW_REDIS_PASSWORD=$password"
write kafka KINFLOW_KAFKA__USERNAME= KINFLOW_KAFKA__PASSWORD=
write http "KINFLOW_HTTP__READ_TOKEN=$(random)" "KINFLOW_HTTP__WRITE_TOKEN=$(random)"
write metrics "KINFLOW_HTTP__VIEW_TOKENS=[{\"token\": \"$(random)\", \"views\": [\"hashtag_stats\"]}]"
write ray "RAY_AUTH_TOKEN=$(random)"
