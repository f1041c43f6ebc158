package protocol

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/subject"
)

// AppendReply appends a reply without its ID or a line end, as in "0f1f00".
// A status for which the protocol has no word becomes an error reply.
func AppendReply(dst []byte, r subject.Reply) []byte {
	switch r.Status {
	case subject.Bytes:
		if len(r.Code) == 0 {
			return append(dst, '-')
		}
		return hex.AppendEncode(dst, r.Code)
	case subject.Yes:
		return append(dst, "yes"...)
	case subject.No:
		return append(dst, "no"...)
	case subject.Skip:
		return append(dst, "skip"...)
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

// ParseReply reads a reply without its ID.
func ParseReply(text string) (subject.Reply, error) {
	word, rest := cutField(text)
	var reply subject.Reply
	switch {
	case word == "":
		return reply, errors.New(`nothing follows the ID: write "-" for no bytes`)
	case strings.EqualFold(word, "error"):
		return subject.Reply{Status: subject.Error, Text: strings.TrimSpace(rest)}, nil
	case strings.EqualFold(word, "skip"):
		reply.Status = subject.Skip
	case strings.EqualFold(word, "yes"):
		reply.Status = subject.Yes
	case strings.EqualFold(word, "no"):
		reply.Status = subject.No
	case word != "-":
		var err error
		if reply.Code, err = hex.DecodeString(word); err != nil {
			return subject.Reply{}, errors.New(`want pairs of hex digits, "-", "yes", "no", "skip" or "error TEXT" after the ID`)
		}
	}
	if rest != "" {
		return subject.Reply{}, errors.New("a reply is one word after the ID: write hex without spaces")
	}
	return reply, nil
}
