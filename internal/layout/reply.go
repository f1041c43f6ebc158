package layout

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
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
	Unasked // it had died or hung too often to be started again

	// To Decode:
	Sized   // the instruction has Length bytes
	Inert   // and it changes nothing
	Active  // and it changes something
	Invalid // it faults, or is cut off
)

// A Reply is an encoder's answer to one request.
type Reply struct {
	Status Status
	Exit   Exit
	Length uint8  // for Sized, Inert and Active; 255 stands for any more
	Code   []byte // for Bytes
	Text   string // for Error, Crash, Hang and a failed Exit: the encoder's own words, which are not trusted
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

// AppendReply appends a reply without its ID or a line end, as in "0f1f00".
// A status for which the protocol has no word becomes an error reply.
func AppendReply(dst []byte, r Reply) []byte {
	switch r.Status {
	case Bytes:
		if len(r.Code) == 0 {
			return append(dst, '-')
		}
		return hex.AppendEncode(dst, r.Code)
	case Yes:
		return append(dst, "yes"...)
	case No:
		return append(dst, "no"...)
	case Skip:
		return append(dst, "skip"...)
	case Sized, Inert, Active:
		return append(strconv.AppendUint(dst, uint64(r.Length), 10), [...]string{"", " nop", " effect"}[r.Status-Sized]...)
	case Invalid:
		return append(dst, "invalid"...)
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
	var reply Reply
	switch {
	case op == Decode && isDecimal(word):
		return parseLength(word, rest)
	case op == Decode && strings.EqualFold(word, "invalid"):
		reply.Status = Invalid
	case word == "" && op == Decode:
		return reply, errDecoding
	case word == "":
		return reply, errors.New(`nothing follows the ID: write "-" for no bytes`)
	case strings.EqualFold(word, "error"):
		return Reply{Status: Error, Text: strings.Clone(strings.TrimSpace(rest))}, nil
	case strings.EqualFold(word, "skip"):
		reply.Status = Skip
	case strings.EqualFold(word, "yes"):
		reply.Status = Yes
	case strings.EqualFold(word, "no"):
		reply.Status = No
	case word != "-":
		var err error
		if reply.Code, err = hex.DecodeString(word); err != nil && op == Decode {
			return Reply{}, errDecoding
		} else if err != nil {
			return Reply{}, errors.New(`want pairs of hex digits, "-", "yes", "no", "skip" or "error TEXT" after the ID`)
		}
	}
	if rest != "" && op == Decode {
		return Reply{}, errDecoding
	} else if rest != "" {
		return Reply{}, errors.New("a reply is one word after the ID: write hex without spaces")
	}
	return reply, nil
}

var errDecoding = errors.New(`want "LENGTH", "LENGTH nop", "LENGTH effect", "invalid", "skip" or "error TEXT" after the ID of a decode request`)

func isDecimal(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(c rune) bool { return c < '0' || c > '9' })
}

func parseLength(digits, meaning string) (Reply, error) {
	length, _ := strconv.ParseUint(digits, 10, 8) // too large a number gives the largest
	reply := Reply{Length: uint8(length)}
	switch meaning = strings.TrimSpace(meaning); {
	case meaning == "":
		reply.Status = Sized
	case strings.EqualFold(meaning, "nop"):
		reply.Status = Inert
	case strings.EqualFold(meaning, "effect"):
		reply.Status = Active
	default:
		return Reply{}, errDecoding
	}
	return reply, nil
}
