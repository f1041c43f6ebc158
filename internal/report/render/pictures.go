package render

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// strokes is a drawing: an SVG path for each CSS class.
type strokes map[string]string

type mapPicture struct {
	Oracle          string
	Mode            oracle.Mode
	Departed, Cases int64
	Rows            []mapStrip
}

// A mapStrip is one opcode: a line with a unit for each ModRM.
type mapStrip struct {
	Opcode   string
	Departed int64
	Strokes  strokes
}

func mapPictureOf(m report.Map) mapPicture {
	picture := mapPicture{Oracle: m.Oracle, Mode: m.Mode}
	for _, row := range m.Rows {
		strip := mapStrip{Opcode: row.Opcode, Strokes: strokes{}}
		shades := make([]string, min(len(row.Cases), len(row.Departed)))
		for i := range shades {
			shades[i] = shade(row.Departed[i], row.Cases[i])
			strip.Departed += row.Departed[i]
			picture.Cases += row.Cases[i]
		}
		for start, end := 0, 0; start < len(shades); start = end {
			for end < len(shades) && shades[end] == shades[start] {
				end++
			}
			if shades[start] != "" {
				strip.Strokes[shades[start]] += fmt.Sprintf("M%d 1h%d", start, end-start)
			}
		}
		picture.Departed += strip.Departed
		picture.Rows = append(picture.Rows, strip)
	}
	return picture
}

func shade(departed, cases int64) string {
	switch {
	case cases <= 0:
		return ""
	case departed == 0:
		return "none"
	case 100*departed < 5*cases:
		return "few"
	case 100*departed < 50*cases:
		return "some"
	case 100*departed < 80*cases:
		return "many"
	}
	return "most"
}

// A splitPicture has a column for each length, cut into its instructions from the bottom up.
type splitPicture struct {
	report.Subject
	Size    int // the greatest length, and a margin
	Strokes strokes
	Ticks   []int
	Lines   []splitLine
}

type splitLine struct {
	Length int
	Sum    string    // as in "11 + 11 + 1"
	Pieces [][]field // of the first few lengths
}

const (
	longestDrawn  = 128
	longestListed = 16
)

func splitPictureOf(s report.Subject) splitPicture {
	picture := splitPicture{Subject: s, Size: longestListed + 1, Strokes: strokes{}}
	for _, padding := range s.Splits {
		code, err := hex.DecodeString(padding.Bytes)
		if err != nil || len(code) == 0 || len(code) > longestDrawn {
			continue
		}
		line := splitLine{Length: len(code)}
		var lengths []string
		for _, p := range split(code, s.Mode, -1) {
			picture.Strokes[p.role()] += fmt.Sprintf("M%d-%dv-%d.6", len(code), p.at, len(p.code)-1)
			lengths = append(lengths, strconv.Itoa(len(p.code)))
			if len(code) <= longestListed {
				line.Pieces = append(line.Pieces, p.fields())
			}
		}
		line.Sum = strings.Join(lengths, " + ")
		picture.Size = max(picture.Size, len(code)+1)
		picture.Lines = append(picture.Lines, line)
	}
	for tick := 8; tick < picture.Size; tick += 8 {
		picture.Ticks = append(picture.Ticks, tick)
	}
	return picture
}

func (p piece) role() string {
	switch {
	case p.kind == jumpedOver:
		return "skipped"
	case p.inst.Flow() == model.Jump:
		return "jump"
	case p.inst.Class == oracle.Nop:
		return "nop"
	}
	return "filler"
}

type plot struct {
	By   string
	Bars part
}

type bar struct {
	report.Share
	Percent string // of all padding
	Width   string // in percent of the longest bar
}

func (b breakdown) bars() []bar {
	longest := int64(1)
	for _, share := range b.shares {
		longest = max(longest, share.Bytes)
	}
	return each(b.shares, func(s report.Share) bar { return bar{s, percent(s.Bytes, b.total), percent(s.Bytes, longest)} })
}
