package layout

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/link"
)

// Status is the kind of a reply.
type Status uint8

// The kinds of reply.
const (
	Bytes Status = iota
	Yes
	No
	Skip    // the encoder does not support the request
	Error   // it said that it failed
	Crash   // it died on this request
	Hang    // it fell silent on this request
	Unasked // it was dropped, for the reason in Reply.Dropped

	// To Decode:
	Sized   // the instruction has Length bytes
	Inert   // and it changes nothing
	Active  // and it changes something
	Invalid // it faults, or is cut off
)

// A Reply is an encoder's answer to one request.
type Reply struct {
	Status  Status
	Exit    Exit
	Dropped Drop   // for Unasked
	Length  uint8  // for Sized, Inert and Active; 255 stands for any more
	Code    []byte // for Bytes
	Text    string // for Error, Crash, Hang and a failed Exit: the encoder's own words, which are not trusted

	// Witness, if set, is what the request has shrunk to, or whose cause it shares.
	Witness *Witness

	Section *Section     // for Bytes that were read from an object file
	Link    *link.Result // for Bytes from a linker
}

// A Section is what an object file tells a linker about the section that holds a reply.
type Section struct {
	Format    string // such as "ELF"
	Alignment uint64
}

// UndefinedAlignment stands for a code to which the format gives no meaning.
const UndefinedAlignment = 0

// A Drop is the reason why a request has no reply.
type Drop uint8

// The reasons.
const (
	NoCause     Drop = iota // the encoder could not be asked any more
	SharesCause             // it resembles the Witness, which has failed often enough
	TooSlow                 // the encoder needs more than the timeout for a request of this size
	Suspected               // the time ran out while the encoder seemed to hang near it
)

// A Witness is the least input on which an encoder's process was seen to fail in some way.
type Witness struct {
	Earlier  []Request // that must come first, in the same process
	Request  Request
	Reply    Reply
	Unshrunk bool // a budget or the time ran out, so it may not be the least
}

// Exit tells how an encoder's process ended after it gave a reply.
type Exit uint8

// A process fails if it dies of a signal or exits with a status other than 0.
const (
	NoFailure   Exit = iota
	FailsAfter       // it fails once it has been given this request
	FailsAlways      // it fails even if it is given none
)

// YesOrNo is the reply to an IsNop request.
func YesOrNo(yes bool) Reply {
	if yes {
		return Reply{Status: Yes}
	}
	return Reply{Status: No}
}

// statusWords has the word of the protocol for each status. Those of Inert and Active follow a length.
var statusWords = [...]string{Bytes: "-", Yes: "yes", No: "no", Skip: "skip", Inert: "nop", Active: "effect", Invalid: "invalid"}

// AppendReply appends a reply without its ID or a line end, as in "0f1f00".
// A status for which the protocol has no word becomes an error reply.
func AppendReply(dst []byte, r Reply) []byte {
	switch word := statusWords[r.Status]; {
	case r.Status == Bytes && len(r.Code) > 0:
		return hex.AppendEncode(dst, r.Code)
	case r.Status == Sized:
		return strconv.AppendUint(dst, uint64(r.Length), 10)
	case r.Status == Inert, r.Status == Active:
		return append(append(strconv.AppendUint(dst, uint64(r.Length), 10), ' '), word...)
	case word != "":
		return append(dst, word...)
	}
	dst = append(dst, "error"...)
	for word := range strings.FieldsSeq(r.Text) { // keeps the text on one line
		dst = append(append(dst, ' '), word...)
	}
	return dst
}

// CutID splits a reply line into its ID and the reply.
func CutID(line string) (id uint64, reply string, err error) {
	word, reply := cutField(line)
	if id, err = strconv.ParseUint(word, 10, 64); err != nil {
		return 0, "", errors.New("a reply starts with the ID of its request")
	}
	return id, reply, nil
}

// ParseReply reads a reply without its ID. The operation tells a length from hex.
func ParseReply(op Op, text string) (Reply, error) {
	word, rest := cutField(text)
	switch {
	case strings.EqualFold(word, "error"):
		return Reply{Status: Error, Text: strings.Clone(strings.TrimSpace(rest))}, nil
	case op != Decode:
		return parseWord(word, rest)
	case word != "" && !strings.ContainsFunc(word, func(c rune) bool { return c < '0' || c > '9' }):
		length, _ := strconv.ParseUint(word, 10, 8) // too large a number gives the largest
		if status, ok := statusNamed(strings.TrimSpace(rest), Sized, Inert, Active); ok {
			return Reply{Status: status, Length: uint8(length)}, nil
		}
	case strings.EqualFold(word, statusWords[Invalid]) && rest == "":
		return Reply{Status: Invalid}, nil
	default: // an encoder's reply is left to the rules
		if reply, err := parseWord(word, rest); err == nil {
			return reply, nil
		}
	}
	return Reply{}, errDecoding
}

var errDecoding = errors.New(`want "LENGTH", "LENGTH nop", "LENGTH effect", "invalid", "skip" or "error TEXT" after the ID of a decode request`)

func parseWord(word, rest string) (reply Reply, err error) {
	var named bool
	reply.Status, named = statusNamed(word, Bytes, Yes, No, Skip)
	if !named {
		reply.Code, err = hex.DecodeString(word)
	}
	switch {
	case word == "":
		return Reply{}, errors.New(`nothing follows the ID: write "-" for no bytes`)
	case err != nil:
		return Reply{}, errors.New(`want pairs of hex digits, "-", "yes", "no", "skip" or "error TEXT" after the ID`)
	case rest != "":
		return Reply{}, errors.New("a reply is one word after the ID: write hex without spaces")
	}
	return reply, nil
}

func statusNamed(word string, among ...Status) (Status, bool) {
	for _, status := range among {
		if strings.EqualFold(word, statusWords[status]) {
			return status, true
		}
	}
	return Bytes, false
}
