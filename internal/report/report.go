// Package report holds the one result type of every command, and reads, joins and judges it.
// Package render writes it.
package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// Schema is the version of the JSON format.
const Schema = 1

// A Report is the result of one run. But for Cost and Timing it holds no time or host name,
// so the same job gives the same bytes, and its counts add up over shards.
type Report struct {
	Schema  int    `json:"schema"`
	Command string `json:"command"`           // "check", "sweep", "scan", ...
	Job     string `json:"job"`               // the command line that defines the work, without --shard, --jobs and output flags
	Shard   *Shard `json:"shard,omitempty"`   // the part of the job that this is
	Partial bool   `json:"partial,omitempty"` // interrupted

	// Recorded says that the rows have records, which those of efb6c78 had not.
	Recorded bool    `json:"recorded,omitempty"`
	Scopes   []Scope `json:"scopes,omitempty"`
	RunFrom  int64   `json:"run_from,omitempty"` // in a campaign, the first unit of the last run

	Cases                 int64  `json:"cases"`
	BoundaryDisagreements *int64 `json:"boundary_disagreements,omitempty"` // diff, sweep and fuzz

	Oracles []Oracle  `json:"oracles"`
	Missing []Missing `json:"missing,omitempty"`

	// Distinct is the instructions of replies and binaries that the oracles saw, and DistinctCount its Size.
	Distinct      Set   `json:"distinct_sample,omitzero"`
	DistinctCount int64 `json:"distinct_instructions,omitempty"`

	Findings []Finding `json:"findings"`
	Notes    []Finding `json:"notes,omitempty"`  // advice, which fails no run
	Fixed    []Finding `json:"fixed,omitempty"`  // in the baseline, and gone
	Stale    []Stale   `json:"stale,omitempty"`  // known divergences that no longer occur
	Errors   []string  `json:"errors,omitempty"` // parts of the job that could not be done
	Advice   []string  `json:"advice,omitempty"` // on the use of diffrun

	// Remarks are sentences on the limits of the run, which stand just above the verdict. Joining keeps one of each.
	Remarks []string `json:"remarks,omitempty"`

	Subjects []Subject `json:"subjects,omitempty"`
	Maps     []Map     `json:"maps,omitempty"`

	Earlier []Subject `json:"earlier,omitempty"` // in a baseline, the rows of the runs that were accepted before this one

	Cost   []Cost  `json:"cost,omitempty"`
	Timing *Timing `json:"timing,omitempty"`

	*Scan
}

// A Shard is part Index, from 0, of Count.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Owns reports whether the nth unit of a job falls to this shard. No shard is the whole job.
func (s *Shard) Owns(n int64) bool { return s == nil || n%int64(s.Count) == int64(s.Index) }

// An Oracle is a judge that took part. Two builds of a library share a name, and differ in Label.
type Oracle struct {
	Name    string `json:"name"`
	Label   string `json:"label,omitempty"` // "capstone#2" for the second of a name
	Version string `json:"version"`
	Judged  int64  `json:"judged"` // instructions on which its answer could be compared with another
}

// Title gives the oracle's label, or else its name.
func (o Oracle) Title() string { return cmp.Or(o.Label, o.Name) }

// Missing is an oracle or assembler that was looked for and not found.
type Missing struct {
	Name    string `json:"name"`
	Reason  string `json:"reason"`
	Install string `json:"install,omitempty"`
}

// A Finding is one cause, however many cases hit it.
type Finding struct {
	ID      string      `json:"id"`
	Rule    string      `json:"rule"`
	Subject string      `json:"subject"` // who is wrong: an encoder, a decoder or a file
	Mode    oracle.Mode `json:"mode"`
	Bytes   string      `json:"bytes"` // the smallest witness, in hex
	Count   int64       `json:"count"`

	Known    bool   `json:"known"`
	KnownAs  string `json:"known_as,omitempty"` // the id of a known divergence, or "baseline"
	Reason   string `json:"reason,omitempty"`   // of the known divergence
	Advisory bool   `json:"advisory,omitempty"` // on a decoder while an encoder is judged, so it does not fail the run
	Spread   string `json:"spread,omitempty"`   // why the baseline, which has this cause, does not excuse it

	Message   string `json:"message"` // holds no count, so that merging need not rewrite it
	Reproduce string `json:"reproduce"`

	Request string   `json:"request,omitempty"` // as in the protocol, without the ID
	Context string   `json:"context,omitempty"` // of the request, unless plain
	Offset  int      `json:"offset,omitempty"`  // in Bytes, of the instruction at fault
	Answers []Answer `json:"answers,omitempty"` // of each oracle, on that instruction
	Output  string   `json:"output,omitempty"`  // the target's own words
	Listing []Line   `json:"listing,omitempty"` // of a layout
	Demo    *Demo    `json:"demo,omitempty"`
	Place   *Place   `json:"place,omitempty"`
	Sites   Cases    `json:"sites,omitempty"` // every place, by its symbol and its number there, so that code may move
	Places  Set      `json:"places,omitzero"` // as 1bd53fa had the sites

	// OtherPlaces has the places besides Place, in order, up to MostPlaces in all.
	OtherPlaces []Place `json:"other_places,omitempty"`

	// EmittedBy names toolchains that emit the witness of a decoder's or emulator's fault. Such findings come first.
	EmittedBy string `json:"emitted_by,omitempty"`

	NeedsHistory bool `json:"needs_history,omitempty"` // the request is right when asked alone

	// After lists the requests, in order, that must come before Request for it to fail.
	After []string `json:"after,omitempty"`
	// Unshrunk says that the run ended before the witness was shrunk to the end, so its cause is not certain.
	Unshrunk bool `json:"unshrunk,omitempty"`

	// Rank orders the witnesses of one cause. Merging adds the counts and
	// keeps everything else from the finding whose rank sorts first.
	Rank string `json:"rank,omitempty"`

	// Cause is what the cases share, or the rule where that is all.
	Cause string `json:"cause,omitempty"`
	// Plan is, in a baseline, that of the earlier run which made the finding.
	Plan string `json:"plan,omitempty"`

	releasedOps []string // of a finding of 1bd53fa, the operations in which it had cases
}

// NewFinding returns a finding with one case.
func NewFinding(rule *rules.Rule, subject string, mode oracle.Mode, cause string, witness []byte, message string) Finding {
	return Finding{
		ID: ID(rule.Name, subject, mode, cause), Rule: rule.Name, Subject: subject, Mode: mode,
		Bytes: hex.EncodeToString(witness), Count: 1, Message: message, Cause: cmp.Or(cause, rule.Name),
	}
}

// Fails reports whether the finding fails the run.
func (f *Finding) Fails() bool { return !f.Known && !f.Advisory }

// IsOnDecoding reports whether the finding's request is one to decode.
func (f *Finding) IsOnDecoding() bool { return strings.HasPrefix(f.Request, Decode+" ") }

// op gives the operation of the finding's request. A finding that has none is on decoding.
func (f *Finding) op() string {
	op, _, _ := strings.Cut(f.Request, " ")
	return cmp.Or(op, Decode)
}

// witnessName names the witness as a case.
func (f *Finding) witnessName() string {
	switch {
	case f.Request == "":
		return fmt.Sprintf("%s %d %s", Decode, f.Mode, f.Bytes)
	case f.Context != "":
		return f.Request + " (" + f.Context + ")"
	}
	return f.Request
}

// rename gives the finding another spelling of its subject, and the ID that goes with that.
func (f *Finding) rename(subject string) {
	if subject == f.Subject {
		return
	}
	if f.Cause == f.Rule {
		f.ID = ID(f.Rule, subject, f.Mode, "")
	} else if !f.isReleased() {
		f.ID = ID(f.Rule, subject, f.Mode, f.Cause)
	}
	f.Subject = subject
}

// ID gives a finding its stable name. The cause must hold nothing that varies
// with the witness, the version of a tool, or the order of the cases.
func ID(rule, subject string, mode oracle.Mode, cause string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q", rule, subject, mode, cause))
	return rule + "-" + hex.EncodeToString(sum[:6])
}

// An Answer is what one oracle said of one instruction.
type Answer struct {
	Oracle string       `json:"oracle,omitempty"`
	Status string       `json:"status"`
	Length int          `json:"length"`
	Class  oracle.Class `json:"class,omitempty"`
	Text   string       `json:"text,omitempty"`    // its disassembly or description
	Wrong  bool         `json:"departs,omitempty"` // it departs from the CPU or the model
}

// A Line is one item of a layout, or padding that the assembler added, where it stands.
type Line struct {
	Address uint64  `json:"address"`
	Bytes   Hex     `json:"bytes"`
	Item    string  `json:"item"`
	Goes    *uint64 `json:"goes,omitempty"`  // the address that a branch or addr item holds
	Label   *uint64 `json:"label,omitempty"` // and that of its label
	Faulty  bool    `json:"faulty,omitempty"`
}

// Holds reports whether the line starts at an address, or its bytes run over it.
func (l *Line) Holds(address uint64) bool { return address-l.Address < uint64(max(len(l.Bytes), 1)) }

// Hex is bytes that JSON has in hex.
type Hex []byte

// MarshalText gives the hex.
func (h Hex) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

// UnmarshalText reads the hex.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// A Demo shows an assembler's fault without nopdiff.
type Demo struct {
	File    string `json:"file"`
	Source  string `json:"source"`
	Command string `json:"command"`
}

// A Place is where in a file a finding lies.
type Place struct {
	File    string `json:"file"`
	Section string `json:"section,omitempty"`
	Symbol  string `json:"symbol,omitempty"`
	Address uint64 `json:"address"`
}

// Stale is a known divergence whose witness the oracle now gets right.
type Stale struct {
	ID      string `json:"id"`
	Oracle  string `json:"oracle"`
	Version string `json:"version"`
}

// A Subject is what one encoder did in one mode.
type Subject struct {
	Name     string      `json:"name"`
	Version  string      `json:"version,omitempty"`
	Mode     oracle.Mode `json:"mode"`
	Coverage []Coverage  `json:"coverage"`
	Plan     string      `json:"plan,omitempty"` // of an earlier run in a baseline

	// Paddings counts the right paddings that the next three fields describe.
	// Merging leaves out a shard that has none, then intersects Styles, takes
	// the NaClRefuses that is shortest and sorts first, and joins Splits.
	Paddings    int64    `json:"paddings"`
	Styles      []string `json:"styles,omitempty"`       // the known styles that give the same bytes
	NaClRefuses string   `json:"nacl_refuses,omitempty"` // in hex, an instruction that NaCl's validator refuses; "" if none, or in 16-bit mode
	Splits      []Split  `json:"splits,omitempty"`       // by length; of two with one length, the one with the lesser Bytes stays
}

// Decode is the operation of a decoder or emulator.
const Decode = "decode"

// Coverage counts the requests of one operation.
type Coverage struct {
	Op      string `json:"op"`
	Passed  int64  `json:"passed"`
	Failed  int64  `json:"failed"`
	Skipped int64  `json:"skipped"`
	Dropped int64  `json:"dropped,omitempty"` // not asked, after too many crashes, hangs or errors

	Unexplained int64 `json:"unexplained,omitempty"` // those of the dropped that share the cause of no finding

	Items  []Coverage `json:"items,omitempty"` // of layouts: for each kind of item, as Op, those that have it
	Record *Record    `json:"record,omitempty"`
}

// Judged counts the requests that passed or failed.
func (c *Coverage) Judged() int64 { return c.Passed + c.Failed }

// A Split is an encoder's padding of one small length.
type Split struct {
	Length int    `json:"length"`
	Bytes  string `json:"bytes"`
}

// A Map shows where one decoder departs from the truth, by opcode and ModRM.
type Map struct {
	Oracle string      `json:"oracle"` // its label, or else its name
	Mode   oracle.Mode `json:"mode"`
	Rows   []MapRow    `json:"rows"` // sorted by opcode
}

// A MapRow has 256 counts of each kind, by ModRM.
type MapRow struct {
	Opcode   string  `json:"opcode"` // in hex, as "0f1f"
	Cases    []int64 `json:"cases"`
	Departed []int64 `json:"departed"`
}
