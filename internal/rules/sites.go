package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// ListedSite is broken where a tracer would overwrite something other than a site's NOPs.
var ListedSite = &Rule{Name: "listed-site",
	Doc: "The NOPs listed in __patchable_function_entries and __mcount_loc are there, whole, and of one size. " +
		"A site of __mcount_loc may be the call itself.",
	image: func(p *pass) (faults []*Violation) {
		for _, site := range p.Sites {
			if cause, words := siteFault(p.Image, site); cause != "" {
				faults = append(faults, &Violation{
					Cause: site.Table + " " + cause, Offset: site.At, End: min(site.At+max(site.Usual, callSize), len(p.Code)),
					Message: "a site in " + site.Table + " " + words, Note: cause == "size" && site.Intact,
				})
			}
		}
		return faults
	}}

const callSize = 5

// mcountCalls are how compilers start the call, and linkers relax it: direct, with a
// prefix or a NOP, through the GOT, and through R10 or R11 in the large model.
var mcountCalls = []string{"\xe8", "\x66\xe8", "\x67\xe8", "\x90\xe8", "\xff\x15", "\xff\x93", "\x49\xba", "\x49\xbb"}

func siteFault(image *layout.Image, site layout.Site) (cause, words string) {
	code := image.Code[site.At:]
	head, in := string(code[:min(len(code), 2)]), model.Decode(code, image.Mode)
	least := callSize
	if image.Mode == oracle.Mode16 {
		least = 3
	}
	switch {
	case site.Misplaced:
		return "misplaced", "lies in the middle of an instruction"
	case site.OneCall && (in.Flow() == model.IndirectCall || slices.ContainsFunc(mcountCalls, func(call string) bool { return strings.HasPrefix(head, call) })):
	case site.Size == 0:
		return "missing", "has no NOP"
	case site.OneCall && site.Size < least:
		return "split", fmt.Sprintf("starts with a NOP of %d bytes, where a call of %d must replace one instruction", site.Size, least)
	case site.Size < site.Usual:
		return "size", fmt.Sprintf("has %d bytes of NOPs, where most have %d", site.Size, site.Usual)
	}
	return "", ""
}
