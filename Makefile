export CGO_ENABLED := 0

.PHONY: run build install test test-extra fuzz mutate lint bench docs dist

# Install the decoders, and run the main job.
run: build
	@ci/setup run
	bin/diffrun

build:
	go build -o bin/ ./cmd/diffrun

install:
	go install ./cmd/diffrun

# A missing oracle or assembler is a failure.
test test-extra: export NOPDIFF_TEST_ALL := 1

# Needs Go and apt alone. The compiler and the checks have small heaps, so collecting
# garbage less often saves a tenth of the time. go vet is a part of make lint.
test: export GOGC := 400
test:
	@ci/setup test
	go test -vet=off ./...
	go test -C examples/assemblers -vet=off ./...

# Needs conda-forge, npm and a browser. Runs the tests with the build tag extra, then
# those of the assemblers and decoders again on the newest releases.
test-extra:
	@ci/setup test-extra
	go test -tags extra -run '^TestExtra' $$(grep -rlx --include='*_test.go' '//go:build extra' ./*/ | xargs dirname | sort -u)
	PATH="$(CURDIR)/.tools/newest/bin:$$PATH" NOPDIFF_TEST_CAPSTONE5="$(CURDIR)/.tools/newest/lib/libcapstone.so.5" \
		go test ./internal/subject/assembler ./oracle/objdump ./fuzz
	PATH="$(CURDIR)/.tools/newest/bin:$$PATH" go test ./cmd/diffrun -run 'TestScripts/^(check|scan)'

# FUZZ_EXECS is the budget that all the native targets share.
fuzz:
	@ci/setup run
	ci/fuzz "$${FUZZ_TARGETS:-.}"

# Not part of CI: it takes minutes.
mutate:
	@ci/setup run
	ci/mutate "$${MUTANTS:-.}"

lint:
	@ci/setup lint
	ci/lint

# BENCH picks one table: ratios, native, commands, library, witnesses, planted or recall.
bench: build
	@ci/setup test
	go run ./internal/tools/bench $(BENCH)

# Write the generated parts of the manual anew.
docs: build
	@ci/setup test-extra
	go run ./internal/tools/docgen

dist:
	ci/dist
