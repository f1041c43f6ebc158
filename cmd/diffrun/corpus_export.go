package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/safefile"
	"github.com/nopdiff/nopdiff/internal/vectors"
	"github.com/nopdiff/nopdiff/internal/vectors/export"
	"github.com/nopdiff/nopdiff/oracle"
)

var errNothingFits = errors.New("none of the selected vectors fits this format")

func corpusExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write vectors as fuzz seeds, hex lines, a C header or lit tests",
		Long: `Export writes the vectors for another tool. The formats are:

  hex        a line for each encoding of one --mode (default 64), as diff reads
  c          a header with every vector in an array
  go         a folder of Go fuzz seeds, laid out as testdata/fuzz
  libfuzzer  a folder of NAME_seed_corpus.zip files
  lit        a folder of lit and FileCheck tests for llvm-mc`,
		Example: `  diffrun corpus export --format hex --mode 32 | diffrun diff - --mode 32
  diffrun corpus export --format c --kind style --out vectors.h
  diffrun corpus export --format lit --out nopdiff-lit`,
		Args: cobra.NoArgs,
	}
	toFile := map[string]func([]corpus.Vector) []byte{"hex": export.HexLines, "c": export.Header}
	toFolder := map[string]func([]corpus.Vector) export.Files{"go": export.GoSeeds, "libfuzzer": export.SeedZips, "lit": export.Lit}
	formats := []string{"hex", "c", "go", "libfuzzer", "lit"}
	var chosen vectors.Selection
	var format string
	addSelectionFlags(cmd, &chosen)
	addFlag(cmd, &format, "format", "name", "hex", "hex, c, go, libfuzzer or lit", oneOf(formats...), formats...)
	out := cmd.Flags().StringP("out", "o", "-", "the file or folder to write, at this `path`")
	cmd.RunE = func(*cobra.Command, []string) error {
		switch {
		case format == "hex" && len(chosen.Modes) > 1:
			return errors.New("a line of hex does not say its mode: give one --mode")
		case format == "hex" && chosen.Modes == nil:
			chosen.Modes = []oracle.Mode{oracle.Mode64}
		case toFolder[format] != nil && (*out == "-" || *out == ""):
			return fmt.Errorf("the format %s is a folder: name it with --out", format)
		}
		vectors, err := chosen.Vectors()
		if err != nil {
			return err
		}
		if convert := toFolder[format]; convert != nil {
			files := convert(vectors)
			if len(files) == 0 {
				return errNothingFits
			}
			return files.Write(*out)
		}
		data := toFile[format](vectors)
		if len(data) == 0 {
			return errNothingFits
		} else if *out != "-" {
			return safefile.Write(*out, data)
		}
		_, err = os.Stdout.Write(data)
		return err
	}
	return cmd
}
