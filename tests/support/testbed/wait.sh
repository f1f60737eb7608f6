# shellcheck shell=bash
# Source this file.

# wait_until SECONDS COMMAND...: polls until COMMAND succeeds, and fails loudly if it never does.
wait_until() {
  local end=$((SECONDS + $1))
  shift
  until "$@"; do
    if ((SECONDS > end)); then
      echo "gave up waiting for: $*" >&2
      return 1
    fi
    sleep 0.05
  done
}
