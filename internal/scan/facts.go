package scan

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A breakdown has a row for each name, in the order met.
type breakdown []report.Share

func (b *breakdown) add(name string, bytes int) {
	i := slices.IndexFunc(*b, func(row report.Share) bool { return row.Name == name })
	if i < 0 {
		i = len(*b)
		*b = append(*b, report.Share{Name: name})
	}
	(*b)[i].Count++
	(*b)[i].Bytes += int64(bytes)
}

// facts is what a worker has counted.
type facts struct {
	report.Scan
	byForm            breakdown // counts instructions
	byLength, byPlace breakdown // count runs
	regions           []region
}

func (f *facts) report() *report.Scan {
	f.Padding = report.Padding{Bytes: report.Total(f.Files).Padding, ByForm: f.byForm, ByLength: f.byLength, ByPlace: f.byPlace}
	return &f.Scan
}

// passOver counts a file or member that is not read.
func (f *facts) passOver(name string, compressed bool) {
	f.PassedOver.Add(report.Hash(name))
	if compressed {
		f.Compressed++
	}
}

func (f *facts) countForm(item *codemap.Item) { f.byForm.add(formOf(item), item.End-item.At) }

func formOf(item *codemap.Item) string {
	switch family := item.Inst.Family(); {
	case item.Kind == codemap.Zeros:
		return "zeros"
	case item.Kind == codemap.Malformed:
		return "malformed NOP"
	case family == model.OneByteNop:
		return "90 NOP"
	case family == model.LongNop:
		return "0F 1F NOP"
	case family == model.LoadAddress:
		return "LEA filler"
	case family == model.Move:
		return "MOV or XCHG filler"
	case family == model.DirectJump:
		return "jump"
	case item.Inst.Opcode == 0xf4:
		return "HLT"
	}
	return "INT3"
}

// lengthName gives a short run a row for its length, and a long one a row for its power of two.
func lengthName(length int) string {
	if length < 16 {
		return strconv.Itoa(length)
	}
	least := int64(1) << (bits.Len(uint(length)) - 1)
	return fmt.Sprintf("%d-%d", least, 2*least-1)
}
