package render

import "strings"

// longestField is how much of one string a format of bounded size shows.
const longestField = 2000

// short is Plain for the formats of bounded size.
func short(text string) string { return Plain(clip(text, longestField)) }

// fit joins what show gives for the first items, up to limit bytes in all, and counts the rest.
func fit[T any](items []T, limit int, show func(T) string) (text string, omitted int) {
	var out strings.Builder
	for i, item := range items {
		part := show(item)
		if out.Len()+len(part) > limit {
			return out.String(), len(items) - i
		}
		out.WriteString(part)
	}
	return out.String(), 0
}

func leftOut(n int, noun string) string {
	return "Left out to keep this short: " + plural(n, noun) + ". The JSON report has everything."
}
