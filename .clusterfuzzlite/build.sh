#!/usr/bin/env bash
# Builds each target of package fuzz for libFuzzer, in OSS-Fuzz's Go image.
set -euo pipefail

package=$(go list ./fuzz)
sed -En 's/^func (Fuzz[[:alnum:]]*)\(.*/\1/p' fuzz/*_test.go | while read -r name; do
  compile_native_go_fuzzer_v2 "$package" "$name" "$name" </dev/null
done

# That builder ignores f.Add. The runner takes NAME_seed_corpus.zip from beside each target.
go run ./cmd/diffrun corpus export --format libfuzzer --out "$WORK/seeds"
cp "$WORK"/seeds/Fuzz*_seed_corpus.zip "$OUT"
rm "$OUT/FuzzEncoder_seed_corpus.zip" # for users of encodertest
