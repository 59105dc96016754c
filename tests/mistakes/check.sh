#!/usr/bin/env bash
# Each mistake in mistakes.cu gives its own static_assert, and there is no other error.
# Usage: check.sh NVCC
set -euo pipefail
cd "$(dirname "$0")"

errors=$("$1" -std=c++17 -I../../include --ptx mistakes.cu -o /dev/null 2>&1 | grep ': error' || true)
echo "$errors"
expected=$(sed -n 's|^ *// Expect: ||p' mistakes.cu)
while read -r words; do
  grep -q "static assertion failed.*$words" <<<"$errors" || { echo "missing: $words" && exit 1; }
done <<<"$expected"
[[ $(wc -l <<<"$errors") == $(wc -l <<<"$expected") ]]
