package main

import "fmt"

// xbyak is Debian's, through the shipped adapter, with a fixed buffer and with one that grows. Its package has no tests.
var xbyak = library{
	name:     "xbyak",
	language: language{chosen: "chosenEdit", fileName: `#line 1 "%s"`},
	prepare: `mkdir -p edited/xbyak && cp /usr/include/xbyak/*.h edited/xbyak &&
		printf '#include <cstdlib>\nstatic const int chosenEdit = getenv("EDIT") ? atoi(getenv("EDIT")) : 0;\n' > edited/chosen.h`,
	stretches: map[string][]stretch{"edited/xbyak/xbyak.h": {
		{after: "inline bool IsInDisp8("},
		{after: "inline bool IsInInt32("},
		{after: "inline uint32_t VerifyInInt32("},
		{after: "void rewrite("},
		{after: "int getId(const Label& label)"},
		{after: "void define_inner("},
		{after: "bool getOffset_inner("},
		{after: "void makeJmp("},
		{after: "bool isNEAR("},
		{after: "void opJmp("},
		{after: "void opJmpAbs("},
		{after: "void opAddr("},
		{after: "void putL_inner("},
		{after: "sizeof(nopTbl) / sizeof(nopTbl[0]);", until: "\n\t}\n"},
		{after: "void align("},
	}},
	build:     `c++ -O1 -w -Iedited -include edited/chosen.h "$ROOT"/adapters/xbyak.cpp -o edited/adapter`,
	target:    recordingAdapter("fixed") + recordingAdapter("grow") + "--timeout 2s",
	fuzzCases: 50_000,
	replay:    `for buffer in fixed grow; do cat edited/input.$buffer.* | timeout 60 edited/adapter $buffer || exit; done`,
}

func recordingAdapter(buffer string) string {
	const flag = `--exec 'if [ "$RECORD" ]; then tee "$(mktemp edited/input.%s.XXXXXX)" | edited/adapter %[1]s; else exec edited/adapter %[1]s; fi' `
	return fmt.Sprintf(flag, buffer)
}

// goAssembler is cmd/asm, built from the installed release. It pads no jump in assembly files, so that code is left out.
// One line is added first, without which it can hang at a PCALIGN and each check would wait for that.
var goAssembler = library{
	name:     "go",
	language: language{chosen: "objabi.ChosenEdit", fileName: "//line %s:1"},
	prepare: `mkdir -p go/bin go/input && cd go && src=$(go env GOROOT)/src/cmd/internal && cat "$src"/obj/util.go > util.go &&
		sed '/v := obj.AlignmentPadding(c, p, ctxt, s)/i p.Rel = nil' "$src"/obj/x86/asm6.go > asm6.go &&
		echo 'package objabi; import ("os"; "strconv"); var ChosenEdit, _ = strconv.Atoi(os.Getenv("EDIT"))' > chosen.go &&
		printf '{"Replace": {"%s": "util.go", "%s": "asm6.go", "%s": "chosen.go"}}' \
			"$src"/obj/util.go "$src"/obj/x86/asm6.go "$src"/objabi/chosen.go > overlay.json &&
		cat > bin/go <<-EOF && cat > bin/asm <<-EOF && chmod +x bin/*
		#!/bin/sh
		case \$* in
		"tool -n asm") echo "$PWD/bin/asm" ;;
		"tool asm "*) shift 2 && exec "$PWD/bin/asm" "\$@" ;;
		*) exec "$(command -v go)" "\$@" ;;
		esac
		EOF
		#!/bin/sh
		for source; do :; done
		[ -z "\$RECORD" ] || cp "\$source" "\$(mktemp "$PWD/input/\$GOARCH.XXXXXX")"
		ulimit -v 3000000
		exec "$PWD/asm" "\$@"
		EOF`,
	stretches: map[string][]stretch{
		"go/asm6.go": {
			{after: "func fillnop("},
			{after: "p = p.Link {\n\t\tcount++", until: "\n\t}\n"},
			{after: "// process forward jumps to p", until: "\n\t\t}\n"},
			{after: "\t\t\t\t// Fill in backward jump now.", until: "\t\t\tcase Zbyte:"},
		},
		"go/util.go": {{after: "func AlignmentPaddingLength("}, {after: "func requireAlignment("}},
	},
	build: `cd go && go build -overlay overlay.json -gcflags=cmd/internal/obj/...=-e -o asm cmd/asm &&
		go test -overlay overlay.json -gcflags=cmd/internal/obj/...=-e -vet=off -c -o tests/ cmd/internal/obj/x86 cmd/asm/internal/asm`,
	target:    `go --tool "$PWD/go/bin/go"`,
	fuzzCases: 5_000,
	replay: `cd go/input && for source in *; do : > ../out.o
		GOARCH=${source%.*} timeout 10 ../bin/asm -p main -o ../out.o "$source" 2>&1; cat ../out.o 2>&1; echo || exit; done`,
	ownTests: `tests=$PWD/go/tests PATH=$PWD/go/bin:$PATH && cd "$(go env GOROOT)"/src/cmd/internal/obj/x86 && "$tests"/x86.test -test.timeout 20s &&
		cd ../../../asm/internal/asm && "$tests"/asm.test -test.timeout 20s -test.run '386|AMD64'`,
}
