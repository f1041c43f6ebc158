package export

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/oracle"
)

const headerStart = `/* Test vectors for x86 padding, written by diffrun corpus export. C99 or C++. */
#ifndef NOPDIFF_VECTORS_H
#define NOPDIFF_VECTORS_H

#include <stddef.h>
#include <stdint.h>

#define NOPDIFF_VECTORS_SCHEMA %d

/* The fields are those of the JSON. A string that a vector lacks is "". */
struct nopdiff_vector {
    const char *name, *kind;
    int mode;
    const char *op; /* the request, taken apart; "isnop" for an encoding */
    uint64_t position;
    size_t boundary, count; /* count is N for nop, and else LEN */
    const char *context, *style, *cpu;
    const unsigned char *bytes; /* the encoding or the reply; for isnop, the instruction */
    size_t size;
    size_t length;
    const char *answer, *class_name, *isnop, *result, *rule, *why;
    const char *items; /* of a layout, whose base is position */
};

`

// Header writes the vectors as a C array. Their text goes only into string literals.
func Header(vectors []corpus.Vector) []byte {
	var pool, rows bytes.Buffer
	offset := 0
	for i := range vectors {
		v := &vectors[i]
		r := replay.Request(v)
		code, class, items := cmp.Or(r.Code, string(v.Bytes)), "", ""
		if r.Op == layout.Layout {
			code, items = string(v.Bytes), r.ItemsText()
		}
		if v.Class != oracle.Unknown {
			class = v.Class.String()
		}
		fmt.Fprintf(&rows, "    {%s, %d, %s, UINT64_C(%d), %d, %d, %s, nopdiff_bytes + %d, %d, %d, %s},\n",
			literals(v.Name, string(v.Kind)), v.Mode, literals(r.Op.String()), r.Pos, r.Boundary, r.Length, literals(v.Context, v.Style, v.CPU),
			offset, len(code), v.Length, literals(v.Answer, class, v.IsNop, string(v.Result), v.Rule, v.Why, items))
		for at := range len(code) {
			if at%16 == 0 {
				pool.WriteString("\n   ")
			}
			fmt.Fprintf(&pool, " 0x%02x,", code[at])
		}
		offset += len(code)
	}
	return fmt.Appendf(nil, headerStart+"static const unsigned char nopdiff_bytes[] = {%s\n    0 /* C has no empty arrays */\n};\n\n"+
		"static const struct nopdiff_vector nopdiff_vectors[] = {\n%s};\n\n#define NOPDIFF_VECTOR_COUNT %d\n\n#endif\n",
		corpus.Version, &pool, &rows, len(vectors))
}

// literals writes C strings, separated by commas. An octal escape, unlike a
// hex one, ends after three digits; an escaped ? starts no trigraph.
func literals(texts ...string) string {
	var out strings.Builder
	for i, text := range texts {
		if i > 0 {
			out.WriteString(", ")
		}
		out.WriteByte('"')
		for _, c := range []byte(text) {
			if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?' {
				fmt.Fprintf(&out, `\%03o`, c)
			} else {
				out.WriteByte(c)
			}
		}
		out.WriteByte('"')
	}
	return out.String()
}
