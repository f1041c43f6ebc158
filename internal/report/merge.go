package report

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Merge joins all the shards of one job, in any order, into the report that
// the unsharded job gives. It refuses a missing, repeated or mismatched shard.
// One report that is no shard is returned as it is.
func Merge(reports []*Report) (*Report, error) {
	if len(reports) == 0 {
		return nil, errors.New("no report to merge")
	}
	first := reports[0]
	if len(reports) == 1 && first.Shard == nil {
		return first, nil
	}
	if err := checkShards(reports); err != nil {
		return nil, err
	}
	whole := &Report{Command: first.Command, Job: first.Job, Scopes: first.Scopes}
	whole.Recorded = !slices.ContainsFunc(reports, func(r *Report) bool { return !r.Recorded })
	whole.Join(slices.SortedFunc(slices.Values(reports), func(a, b *Report) int { return a.Shard.Index - b.Shard.Index })...)
	whole.Normalize()
	return whole, nil
}

// String gives the shard as --shard takes it.
func (s *Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

func checkShards(reports []*Report) error {
	first := reports[0]
	firstOracles := oracleVersions(first)
	seen := map[int]bool{}
	builtWith := map[string]string{}
	for i, r := range reports {
		switch {
		case r.Shard == nil:
			return fmt.Errorf("report %d of %d (%q) is no shard: only the shards of one job can be merged", i+1, len(reports), r.Job)
		case r.Shard.Count != first.Shard.Count:
			return fmt.Errorf("shard %v does not match shard %v: the job was split in different ways", r.Shard, first.Shard)
		case r.Job != first.Job || r.Command != first.Command:
			return fmt.Errorf("shard %v does not match shard %v: it is of the job %q, not %q", r.Shard, first.Shard, r.Job, first.Job)
		case oracleVersions(r) != firstOracles:
			return fmt.Errorf("shard %v does not match shard %v: its oracles are %q, not %q", r.Shard, first.Shard, oracleVersions(r), firstOracles)
		case seen[r.Shard.Index]:
			return fmt.Errorf("shard %v is repeated", r.Shard)
		}
		seen[r.Shard.Index] = true
		for _, s := range r.Subjects {
			if version, ok := builtWith[s.Name]; ok && version != s.Version {
				return fmt.Errorf("shard %v does not match the others: it checked version %q of %q, not %q", r.Shard, s.Version, s.Name, version)
			}
			builtWith[s.Name] = s.Version
		}
	}
	return checkComplete(seen, first.Shard.Count)
}

func checkComplete(seen map[int]bool, count int) error {
	const mostNamed = 10
	var missing []string
	for i := 0; i < count && len(missing) < mostNamed; i++ {
		if !seen[i] {
			missing = append(missing, (&Shard{Index: i, Count: count}).String())
		}
	}
	switch unnamed := count - len(seen) - len(missing); {
	case len(missing) == 0:
		return nil
	case len(missing) == 1:
		return fmt.Errorf("shard %s is missing", missing[0])
	case unnamed > 0:
		missing = append(missing, "and "+strconv.Itoa(unnamed)+" more")
	}
	return fmt.Errorf("shards %s are missing", strings.Join(missing, ", "))
}

func oracleVersions(r *Report) string {
	names := make([]string, len(r.Oracles))
	for i, o := range r.Oracles {
		names[i] = o.String()
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// String gives the oracle's label or name, and its version.
func (o Oracle) String() string { return strings.TrimSpace(o.Title() + " " + o.Version) }
