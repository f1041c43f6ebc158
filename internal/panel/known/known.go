// Package known holds the known divergences of decoders, as data. They excuse
// a decoder only: nothing that judges an encoder consults them.
package known

import (
	"bytes"
	_ "embed" // the built-in list
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/nopdiff/nopdiff/internal/textfile"
	"github.com/nopdiff/nopdiff/oracle"
)

// Schema is the version of the list's format.
const Schema = 1

// A List is known divergences. A nil list knows none.
type List struct {
	Schema      int                 `json:"schema"`
	Measured    map[string]Versions `json:"measured"` // the releases of each decoder that the list was made from
	Divergences []Divergence        `json:"divergences"`
}

// A Divergence is one way in which some releases of a decoder are wrong.
type Divergence struct {
	ID         string             `json:"id"`
	Oracle     string             `json:"oracle"`
	Versions   Versions           `json:"versions"`
	Departures []oracle.Departure `json:"departures"` // the first is the witness's
	Summary    string             `json:"summary"`    // follows the decoder's name in a sentence
	Reason     string             `json:"reason"`
	Mode       oracle.Mode        `json:"mode"` // of the witness
	Witness    string             `json:"witness"`
	Patterns   []Pattern          `json:"patterns"`
}

//go:embed divergences.json
var builtIn []byte

// BuiltIn returns the list that ships with nopdiff.
var BuiltIn = sync.OnceValue(func() *List {
	list, err := Read(bytes.NewReader(builtIn))
	if err != nil {
		panic("the built-in list of divergences: " + err.Error())
	}
	return list
})

// maxSize is room for over 10,000 divergences.
const maxSize = 16 << 20

var errTooLarge = fmt.Errorf("a list of divergences may have at most %d MiB", maxSize>>20)

// Read reads a list.
func Read(in io.Reader) (*List, error) {
	data, err := textfile.Read(in, maxSize, errTooLarge)
	if err != nil {
		return nil, err
	}
	var list List
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt condition would widen a pattern
	err = decoder.Decode(&list)
	if list.Schema > Schema {
		return nil, fmt.Errorf("the list has schema %d, and this release reads up to %d: upgrade nopdiff", list.Schema, Schema)
	}
	if err != nil {
		return nil, textfile.LocateJSON(err, data)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the end of the JSON")
	}
	if list.Schema != Schema {
		return nil, errors.New(`no "schema": this is not a list of divergences`)
	}
	listed := map[string]bool{}
	for _, d := range list.Divergences {
		if listed[d.ID] {
			return nil, fmt.Errorf("divergence %q is listed twice", d.ID)
		}
		listed[d.ID] = true
		if err := d.validate(); err != nil {
			return nil, fmt.Errorf("divergence %q: %w", d.ID, err)
		}
	}
	return &list, nil
}

func (d *Divergence) validate() error {
	if d.ID == "" || d.Oracle == "" || d.Summary == "" || d.Reason == "" || len(d.Departures) == 0 {
		return errors.New("id, oracle, departures, summary and reason are all required")
	}
	if _, err := oracle.ParseMode(fmt.Sprint(d.Mode)); err != nil {
		return err
	}
	if _, err := hex.DecodeString(d.Witness); err != nil {
		return fmt.Errorf("witness: %w", err)
	}
	if !d.matches(shapeOf(d.WitnessBytes(), d.Mode)) {
		return errors.New("no pattern matches the witness")
	}
	return nil
}

// WitnessBytes returns the encoding that shows the divergence.
func (d *Divergence) WitnessBytes() []byte {
	code, _ := hex.DecodeString(d.Witness) // Read has checked it
	return code
}

// Covers reports whether the list was made from this release of a decoder, so
// that a departure which is not in it is news.
func (l *List) Covers(decoder oracle.Info) bool {
	if l == nil {
		return false
	}
	versions, ok := l.Measured[decoder.Name]
	return ok && versions.contains(decoder.Version)
}

// For lists the divergences of one release of a decoder.
func (l *List) For(decoder oracle.Info) Divergences {
	if l == nil || decoder.Role != oracle.Decoder {
		return nil
	}
	var found Divergences
	for i := range l.Divergences {
		if d := &l.Divergences[i]; d.Oracle == decoder.Name && d.Versions.contains(decoder.Version) {
			found = append(found, d)
		}
	}
	return found
}
