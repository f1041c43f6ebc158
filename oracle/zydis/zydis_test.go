package zydis

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/ctest"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

func TestContract(t *testing.T) {
	open := func() (oracle.Oracle, error) { return Open("") }
	if _, err := open(); err != nil {
		testenv.Missing(t, err)
	}
	oracletest.Run(t, open)
	oracletest.NoAllocations(t, open)
}

func TestMinimalModeChangesNoAnswer(t *testing.T) {
	minimal, err := Open("")
	if err != nil {
		testenv.Missing(t, err)
	}
	full, _ := Open("")
	full.(*decoder).minimal = full.(*decoder).decoders
	random := rand.New(rand.NewPCG(1, 4))
	inputs := make([]oracle.Input, 1<<17)
	got, want := make([]oracle.Result, len(inputs)), make([]oracle.Result, len(inputs))
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		oracletest.Instructions(random, mode, inputs)
		batch := oracle.Batch{Mode: mode, Inputs: inputs}
		if err := errors.Join(minimal.Judge(batch, got), full.Judge(batch, want)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%d-bit answers differ; error %v", mode, err)
		}
	}
}

func TestHeaders(t *testing.T) {
	var d decoder
	fits := func(what string, room int) string { return fmt.Sprintf("2 * sizeof(%s) <= %d", what, room) }
	ctest.Constants(t, "Zydis/Zydis.h", map[string]uintptr{
		"offsetof(ZydisDecodedInstruction, mnemonic)":              mnemonicAt,
		"offsetof(ZydisDecodedInstruction, length)":                lengthAt,
		"offsetof(ZydisDecodedInstruction, operand_count_visible)": visibleOperandsAt,

		"ZYDIS_DECODER_MODE_MINIMAL":        minimalMode,
		"ZYDIS_FORMATTER_STYLE_INTEL":       styleIntel,
		"ZYDIS_MACHINE_MODE_LONG_COMPAT_16": machineMode(oracle.Mode16),
		"ZYDIS_MACHINE_MODE_LONG_COMPAT_32": machineMode(oracle.Mode32),
		"ZYDIS_MACHINE_MODE_LONG_64":        machineMode(oracle.Mode64),
		"ZYDIS_STACK_WIDTH_16":              stackWidth(oracle.Mode16),
		"ZYDIS_STACK_WIDTH_32":              stackWidth(oracle.Mode32),
		"ZYDIS_STACK_WIDTH_64":              stackWidth(oracle.Mode64),
		"ZYDIS_MNEMONIC_MAX_VALUE < 65536":  1,

		fits("ZydisDecoder", len(d.decoders[0])):                              1,
		fits("ZydisDecodedInstruction", len(d.instruction)):                   1,
		fits("ZydisDecodedOperand[ZYDIS_MAX_OPERAND_COUNT]", len(d.operands)): 1,
		fits("ZydisFormatter", len(d.formatter)):                              1,
	})
}

func TestUnknownMajorIsRefused(t *testing.T) {
	_, err := Open(ctest.Library(t, "unsigned long long ZydisGetVersion(void) { return 0x0005000100020000; }"))
	if err == nil || !strings.Contains(err.Error(), "is Zydis 5.1.2, and only version 4") {
		t.Error(err)
	}
}
