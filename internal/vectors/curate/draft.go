// Package curate makes vectors of what a user has found, and keeps a corpus small.
package curate

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/oracle"
)

// draftEncoding drafts a vector of some bytes. [Settle] gives it its expected result.
func draftEncoding(mode oracle.Mode, code []byte, why string) corpus.Vector {
	return corpus.Vector{Kind: corpus.Encoding, Mode: mode, Bytes: slices.Clone(code), Why: why}
}

// Request drafts a vector of a request. That of a decode request is its encoding.
func Request(r layout.Request, why string) corpus.Vector {
	if r.Op == layout.Decode {
		return draftEncoding(r.Mode, []byte(r.Code), why)
	}
	v := corpus.Vector{
		Kind: corpus.Request, Mode: r.Mode, Request: string(layout.AppendRequest(nil, r)), Length: r.RightLength(), Why: why,
	}
	if r.Context != layout.Plain {
		v.Context = r.Context.String()
	}
	return v
}

// Settle gives each draft its name and its sources, and each encoding the result on which the oracles settle.
func Settle(drafts []corpus.Vector, panel *panel.Panel) error {
	for i := range drafts {
		v := &drafts[i]
		v.Name = name(v)
		if !v.Kind.IsEncoding() {
			v.Truth = append(v.Truth, corpus.Source{Kind: corpus.FromNopdiff, Name: "rules"})
		}
	}
	return askEncodings(drafts, panel, func(i, inBatch int, truth oracle.Result) {
		settleEncoding(&drafts[i], truth, panel.AppendAnswers(nil, inBatch), panel.Oracles())
	})
}

// askEncodings asks about the encodings among the vectors, a batch a mode, and
// visits each by its index while the panel still holds the answers.
func askEncodings(vectors []corpus.Vector, panel *panel.Panel, visit func(i, inBatch int, truth oracle.Result)) error {
	byMode := map[oracle.Mode][]int{}
	for i, v := range vectors {
		if v.Kind.IsEncoding() {
			byMode[v.Mode] = append(byMode[v.Mode], i)
		}
	}
	for mode, indexes := range byMode {
		batch := oracle.Batch{Mode: mode}
		for _, i := range indexes {
			batch.Inputs = append(batch.Inputs, oracle.NewInput(vectors[i].Bytes))
		}
		truths, err := panel.Ask(batch)
		if err != nil {
			return err
		}
		for inBatch, i := range indexes {
			visit(i, inBatch, truths[inBatch])
		}
	}
	return nil
}

func settleEncoding(v *corpus.Vector, truth oracle.Result, answers []report.Answer, oracles []report.Oracle) {
	v.Class, v.Length, v.IsNop = truth.Class, int(truth.Length), replay.IsNop(v.Bytes, v.Mode)
	if truth.Status == oracle.Abstained || truth.Effect&oracle.Varies != 0 {
		v.Result = corpus.Acceptable
	}
	for i, answer := range answers {
		switch o := oracles[i]; {
		case v.Result != "", o.Name == "model", answer.Wrong, answer.Status == oracle.Abstained.String():
		case o.Name == "cpu":
			v.Truth = slices.Insert(v.Truth, 0, corpus.Source{Kind: corpus.FromCPU, Name: o.Version})
		case answer.Length == v.Length:
			v.Truth = append(v.Truth, corpus.Source{Kind: corpus.FromTool, Name: o.Name + " " + o.Version})
		}
	}
	v.Truth = append(v.Truth, corpus.Source{Kind: corpus.FromNopdiff, Name: "model"})
}

// name depends only on what the vector is about, so that adding it again changes nothing.
func name(v *corpus.Vector) string {
	parts := []string{"added", fmt.Sprint(v.Mode)}
	if v.Regression {
		parts[0] = "regression"
	}
	culprit := cmp.Or(v.Culprit, &corpus.Culprit{}).Name
	for _, part := range []string{culprit, v.Rule, v.Context, v.CPU} {
		if slug := Slug(part); slug != "" {
			parts = append(parts, slug)
		}
	}
	if v.Kind.IsEncoding() {
		parts = append(parts, v.Bytes.String())
	} else {
		parts = append(parts, Slug(strings.Replace(v.Request, fmt.Sprint(" ", v.Mode), "", 1)))
	}
	if culprit == "" && len(v.Request) < longestSlug {
		return strings.Join(parts, "/")
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %x %q", culprit, v.Request, []byte(v.Bytes), v.Answer)) // slugs lose letters
	return strings.Join(parts, "/") + "-" + hex.EncodeToString(sum[:4])
}

const longestSlug = 48

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Slug makes one part of a name from any text.
func Slug(text string) string {
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return strings.TrimRight(slug[:min(len(slug), longestSlug)], "-")
}
