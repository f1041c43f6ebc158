package scan

import (
	"fmt"
	"math/bits"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A position is where a run of padding lies.
type position uint8

const (
	betweenFunctions position = iota
	afterJump
	jumpedOver
	beforeTarget
	inLine
)

var positionNames = [...]string{
	betweenFunctions: "between functions",
	afterJump:        "after a jump or return",
	jumpedOver:       "jumped over",
	beforeTarget:     "runs, before a jump target",
	inLine:           "runs, elsewhere",
}

const (
	formNop = iota
	formLongNop
	formLEA
	formMove
	formInt3
	formHalt
	formZeros
	formJump
	formMalformed
)

var formNames = [...]string{
	formNop: "90 NOP", formLongNop: "0F 1F NOP", formLEA: "LEA filler", formMove: "MOV or XCHG filler",
	formInt3: "INT3", formHalt: "HLT", formZeros: "zeros", formJump: "jump", formMalformed: "malformed NOP",
}

// Runs shorter than this have a row for each length, and longer ones for each power of two.
const exactLengths = 16

type share struct{ count, bytes int64 }

func (s *share) add(bytes int) { s.count, s.bytes = s.count+1, s.bytes+int64(bytes) }

// facts is what a worker has counted.
type facts struct {
	instructions int64
	byForm       [len(formNames)]share // counts instructions; the others count runs
	byLength     [exactLengths + 32]share
	byPosition   [len(positionNames)]share
	marks        []report.Mark
	regions      []region
	passedOver   report.Set
	files        []report.ScannedFile
}

func (f *facts) countForm(item *codemap.Item) { f.byForm[formOf(item)].add(item.End - item.At) }

func formOf(item *codemap.Item) int {
	switch item.Kind {
	case codemap.Zeros:
		return formZeros
	case codemap.Malformed:
		return formMalformed
	}
	switch item.Inst.Family() {
	case model.OneByteNop:
		return formNop
	case model.LongNop:
		return formLongNop
	case model.LoadAddress:
		return formLEA
	case model.Move:
		return formMove
	case model.DirectJump:
		return formJump
	}
	if item.Inst.Opcode == 0xf4 {
		return formHalt
	}
	return formInt3
}

func (f *facts) countRun(length int, where position) {
	row := length
	if length >= exactLengths {
		row = exactLengths + bits.Len(uint(length/exactLengths)) - 1
	}
	f.byLength[row].add(length)
	f.byPosition[where].add(length)
}

func lengthName(row int) string {
	if row < exactLengths {
		return fmt.Sprint(row)
	}
	least := int64(exactLengths) << (row - exactLengths)
	return fmt.Sprintf("%d-%d", least, 2*least-1)
}

func (f *facts) report() *report.Scan {
	return &report.Scan{Instructions: f.instructions, Marks: f.marks, Files: f.files, PassedOver: f.passedOver, Padding: report.Padding{
		Bytes:    report.Total(f.files).Padding,
		ByForm:   shares(f.byForm[:], func(i int) string { return formNames[i] }),
		ByLength: shares(f.byLength[:], lengthName),
		ByPlace:  shares(f.byPosition[:], func(i int) string { return positionNames[i] }),
	}}
}

func shares(rows []share, name func(int) string) []report.Share {
	var list []report.Share
	for i, row := range rows {
		if row.count > 0 {
			list = append(list, report.Share{Name: name(i), Count: row.count, Bytes: row.bytes})
		}
	}
	return list
}
