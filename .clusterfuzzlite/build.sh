#!/usr/bin/env bash
# Builds each target of package fuzz for libFuzzer, in OSS-Fuzz's Go image.
set -euo pipefail

package=$(go list ./fuzz)
sed -En 's/^func (Fuzz[[:alnum:]]*)\(.*/\1/p' fuzz/*_test.go | while read -r name; do
  compile_native_go_fuzzer_v2 "$package" "$name" "$name" </dev/null
done
