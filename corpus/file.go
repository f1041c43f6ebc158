package corpus

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nopdiff/nopdiff/internal/textfile"
)

// MaxSize is the most bytes that one file may have: room for about 150,000 vectors.
const MaxSize = 64 << 20

var errTooLarge = fmt.Errorf("a file of vectors may have at most %d MiB", MaxSize>>20)

// A File is the content of one JSON file.
type File struct {
	About   string
	Vectors []Vector
}

// Read reads and validates a file, in UTF-8 or, after a byte order mark,
// UTF-16. An error names the line and the vector. Unknown fields are refused,
// since a misspelt one would weaken a vector and writing would lose it.
func Read(in io.Reader) (*File, error) {
	data, err := textfile.Read(in, MaxSize, errTooLarge)
	if err != nil {
		return nil, err
	}
	p := parser{Decoder: json.NewDecoder(bytes.NewReader(data))}
	p.DisallowUnknownFields()
	err = p.parse()
	if err != nil && p.version == 0 {
		// A newer version may be the cause, and parsing may have stopped before it.
		_ = json.Unmarshal(data, &struct{ Schema *int }{&p.version})
	}
	switch {
	case p.version > Version:
		return nil, fmt.Errorf("the file has schema %d, newer than the %d that this release reads: upgrade nopdiff", p.version, Version)
	case err != nil:
		rest := bytes.TrimLeft(data[p.at:], ",: \t\r\n")
		return nil, textfile.AtOffset(err, data, len(data)-len(rest))
	case p.version < 1 || p.file.Vectors == nil:
		return nil, errors.New(`not a file of vectors: it lacks "schema" or "vectors"`)
	}
	return &p.file, nil
}

type parser struct {
	*json.Decoder
	at      int64 // where the value that is being read starts
	version int
	file    File
}

func (p *parser) parse() error {
	if err := p.expect('{'); err != nil {
		return fmt.Errorf("not a file of vectors: %w", err)
	}
	for p.More() {
		p.at = p.InputOffset()
		key, err := p.Token()
		if err != nil {
			return plain(err)
		}
		switch name := strings.ToLower(fmt.Sprint(key)); name {
		case "schema":
			err = p.field(name, &p.version)
		case "about":
			err = p.field(name, &p.file.About)
		case "vectors":
			err = p.parseVectors()
		default:
			err = fmt.Errorf("not a file of vectors: unknown field %.40q", name)
		}
		if err != nil {
			return err
		}
	}
	if err := p.expect('}'); err != nil {
		return err
	}
	p.at = p.InputOffset()
	if _, err := p.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the end of the JSON")
	}
	return nil
}

func (p *parser) field(name string, value any) error {
	if err := p.Decode(value); err != nil {
		return fmt.Errorf("%q: %w", name, plain(err))
	}
	return nil
}

func (p *parser) parseVectors() error {
	if p.file.Vectors != nil {
		return errors.New(`"vectors" is given twice`)
	}
	if err := p.expect('['); err != nil {
		return err
	}
	p.file.Vectors = []Vector{}
	for names := map[string]bool{}; p.More(); {
		p.at = p.InputOffset()
		var v Vector
		err := plain(p.Decode(&v))
		if v.foldCase(); err == nil {
			err = v.Validate()
		}
		if err == nil && names[v.Name] {
			err = errors.New("an earlier vector has this name")
		}
		if err != nil && v.Name != "" {
			return fmt.Errorf("vector %.200q: %w", v.Name, err)
		} else if err != nil {
			return fmt.Errorf("vector %d: %w", len(p.file.Vectors)+1, err)
		}
		names[v.Name], p.file.Vectors = true, append(p.file.Vectors, v)
	}
	return p.expect(']')
}

func (p *parser) expect(delimiter json.Delim) error {
	p.at = p.InputOffset()
	token, err := p.Token()
	if err == nil && token != delimiter {
		return fmt.Errorf("want %q", delimiter)
	}
	return plain(err)
}

// plain words the errors of package json without Go's types.
func plain(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("a JSON %s does not belong here", wrong.Value)
		}
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file ends too soon")
	}
	return err
}

func (v *Vector) foldCase() {
	for _, word := range []*string{
		(*string)(&v.Kind), &v.Request, &v.Context, &v.Style, &v.CPU, &v.Answer, &v.IsNop, (*string)(&v.Result), &v.Rule,
	} {
		*word = strings.ToLower(*word)
	}
	for i := range v.Truth {
		v.Truth[i].Kind = SourceKind(strings.ToLower(string(v.Truth[i].Kind)))
	}
}

// Marshal validates the file and returns it as JSON, one vector a line.
func (f *File) Marshal() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	put := func(before string, value any) {
		out.WriteString(before)
		_ = encoder.Encode(value) // every value here has a JSON form
		out.Truncate(out.Len() - len("\n"))
	}
	put(`{"schema":`, Version)
	if f.About != "" {
		put(`,"about":`, f.About)
	}
	out.WriteString(`,"vectors":[`)
	names, separator := map[string]bool{}, "\n"
	for i := range f.Vectors {
		v := &f.Vectors[i]
		if err := v.Validate(); err != nil {
			return nil, fmt.Errorf("vector %.200q: %w", v.Name, err)
		} else if names[v.Name] {
			return nil, fmt.Errorf("two vectors are called %q", v.Name)
		}
		put(separator, v)
		names[v.Name], separator = true, ",\n"
	}
	out.WriteString("\n]}\n")
	return out.Bytes(), nil
}
