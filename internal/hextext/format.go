package hextext

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Syntaxes names the syntaxes of [Format].
var Syntaxes = []string{"hex", "c", "go", "gas", "nasm"}

// bytesPerRow keeps a row of source within 80 columns.
const bytesPerRow = 12

// Format writes code in one of [Syntaxes], named in any letter case, as whole
// lines that [ReadAll] reads back. C and Go get an array named code; C also gets
// code_len, because it has no empty arrays. Hex is one line, up to [MaxLine].
func Format(code []byte, syntax string) (string, error) {
	switch strings.ToLower(syntax) {
	case "hex":
		var lines []string
		for row := range slices.Chunk(code, MaxLine/2) {
			lines = append(lines, hex.EncodeToString(row))
		}
		return strings.Join(lines, "\n") + "\n", nil
	case "c":
		value := `""`
		if len(code) > 0 {
			value = braces(code, "    ")
		}
		return fmt.Sprintf("const unsigned char code[] = %s;\nconst unsigned int code_len = %d;\n", value, len(code)), nil
	case "go":
		return "var code = []byte" + braces(code, "\t") + "\n", nil
	case "gas":
		return rows(code, ".byte ", "\n"), nil
	case "nasm":
		return rows(code, "db ", "\n"), nil
	}
	return "", fmt.Errorf("unknown syntax %q: the syntaxes are %s", syntax, strings.Join(Syntaxes, ", "))
}

func braces(code []byte, indent string) string {
	if len(code) <= bytesPerRow/2 {
		return "{" + rows(code, "", "") + "}"
	}
	return "{\n" + rows(code, indent, ",\n") + "}"
}

func rows(code []byte, before, after string) string {
	text := make([]byte, 0, 7*len(code))
	for row := range slices.Chunk(code, bytesPerRow) {
		separator := before
		for i := range row {
			text = append(append(text, separator...), "0x"...)
			text = hex.AppendEncode(text, row[i:i+1])
			separator = ", "
		}
		text = append(text, after...)
	}
	return string(text)
}
