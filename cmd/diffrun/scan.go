package main

import (
	"context"
	"errors"
	"math/bits"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/scan"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/llvm"
)

func scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan FILE...",
		Short: "Audit the padding in binaries",
		Long: `Scan finds the code in ELF, PE, COFF and Mach-O files, archives, perf jitdumps,
listings of V8, HotSpot and objdump, raw dumps and hex text. It reports padding
that has an effect, zero or trap fill that execution runs into, malformed NOPs,
prefixes that break their instruction, stale jumps and unpaired IACA marks. It
also says how much of the code pads, and in which style. What cannot be told to
be code is counted as not examined, and a fault in bytes that may be data is
only a note.

A FILE may be a folder, in which all but x86 objects is passed over, or - for
standard input. An object's header gives its mode and addresses. --mode overrides
that of a named object, as 16-bit code written by hand needs.`,
		Example: `  diffrun scan ./a.out build/
  diffrun scan --cpu i586 libfoo.a
  diffrun scan jit-1234.dump
  diffrun scan --mode 64 --base 0x7f3a00001000 --jcc jit.bin
  diffrun scan --extract regions kernel.o`,
		Args: cobra.MinimumNArgs(1), Annotations: readsArguments,
	}
	job := newJob(cmd)
	job.Bulk = true
	options := scan.Options{Styles: reference.Styles(), Stdin: os.Stdin}
	flags := cmd.Flags()
	addFlag(cmd, &options.Mode, "mode", "bits", "", "16, 32 or 64, for dumps, hex (default 64) and named objects", oracle.ParseMode, "16", "32", "64")
	addFlag(cmd, &options.Base, "base", "address", "0", "the address of a dump's first byte, such as 0x401000", parseAddress)
	flags.BoolVar(&options.Raw, "raw", false, "take every file for a raw dump, whatever it starts with")
	flags.BoolVar(&options.Hex, "hex", false, "take every file for hex text")
	cmd.MarkFlagsMutuallyExclusive("raw", "hex")
	addRuleFlags(cmd, &options.Rules, true)
	addFlag(cmd, &options.Bundle, "bundle", "size", "", "require that no instruction crosses a bundle of this size, and that functions start on one", parseBundle, "16", "32", "64")
	addFlag(cmd, &options.MinExamined, "min-examined", "percent", "", "fail a file of whose code less than this is examined", parsePercent)
	flags.BoolVar(&options.CrossCheck, "cross-check", false, "put every instruction before the oracles, and fail if one is wrong")
	flags.StringVar(&options.Extract, "extract", "", "write each region between IACA marks into this `folder`, as bytes and as text for llvm-mca")

	job.runs(func(ctx context.Context, paths []string) (*report.Report, error) {
		if options.Extract != "" {
			// Without LLVM the bytes are still written, and the report says what is missing.
			if disassembler, err := llvm.Open(llvmPath(job.Names)); err == nil {
				defer disassembler.Close()
				options.Disassembler = disassembler
			}
		}
		options.Shard = job.shard
		settings := spell(cmd, "mode", "base", "raw", "hex", "cpu", "bundle", "jcc", "fail-on", "min-examined")
		options.Command = "diffrun scan" + settings
		return scan.Run(ctx, job.engine(-1), paths, options)
	})
	return cmd
}

// llvmPath gives the PATH of llvm=PATH among the names of --oracles, or "".
func llvmPath(names []string) string {
	for _, name := range names {
		if name, path, _ := strings.Cut(name, "="); strings.EqualFold(name, "llvm") {
			return path
		}
	}
	return ""
}

func parseAddress(text string) (uint64, error) {
	digits, base := strings.ToLower(text), 10
	if rest, isHex := strings.CutPrefix(digits, "0x"); isHex {
		digits, base = rest, 16
	}
	address, err := strconv.ParseUint(digits, base, 64)
	if err != nil || base == 10 && len(digits) > 1 && digits[0] == '0' {
		return 0, errors.New("an address has at most 64 bits, and is hex after 0x or decimal with no leading zero")
	}
	return address, nil
}

func parseBundle(text string) (int, error) {
	size, err := between(2, 1<<16)(text)
	if err != nil || bits.OnesCount(uint(size)) != 1 {
		return 0, errors.New("it must be a power of two from 2 to 65536")
	}
	return size, nil
}

func parsePercent(text string) (float64, error) {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
		return 0, errors.New("it must be a percentage from 0 to 100")
	}
	return percent, nil
}
