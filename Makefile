export CGO_ENABLED := 0

.PHONY: run build install test fuzz lint bench docs dist

# Install the decoders, and run the main job.
run: build
	@ci/setup run
	bin/diffrun

build:
	go build -o bin/ ./cmd/diffrun

install:
	go install ./cmd/diffrun

# NOPDIFF_TEST_ALL turns a missing oracle or assembler into a failure.
test:
	@ci/setup test
	NOPDIFF_TEST_ALL=1 NOPDIFF_TEST_CAPSTONE5="$${NOPDIFF_TEST_CAPSTONE5:-$$PWD/.tools/capstone5/lib/libcapstone.so.5}" go test ./...

# FUZZ_EXECS is the budget that all the native targets share.
fuzz:
	@ci/setup run
	ci/fuzz "$${FUZZ_TARGETS:-.}"

lint:
	@ci/setup lint
	ci/lint

bench: build
	@ci/setup bench
	go run ./internal/tools/bench

# Write the generated parts of the manual anew.
docs: build
	@ci/setup test
	go run ./internal/tools/docgen

dist:
	ci/dist
