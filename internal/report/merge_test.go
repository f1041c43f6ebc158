package report

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func asJSON(t testing.TB, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// unit is the result of one random unit of work.
func unit(random *rand.Rand, causes int) *Report {
	name := func(n int) string { return fmt.Sprint(random.IntN(n)) }
	counts := func() []int64 {
		counts := make([]int64, 256)
		counts[random.IntN(256)]++
		return counts
	}
	finding := func() []Finding { return []Finding{{ID: name(causes), Rank: name(3), Bytes: name(99), Count: 1}} }
	return &Report{
		Cases: 1, BoundaryDisagreements: new(random.Int64N(2)), Findings: finding(), Notes: finding(),
		Oracles: []Oracle{{Name: "model", Version: "1", Judged: 1}},
		Missing: []Missing{{Name: "zydis"}}, Stale: []Stale{{ID: "old"}},
		Subjects: []Subject{{
			Name: name(3), Coverage: []Coverage{{Op: name(3), Passed: 1}}, Paddings: random.Int64N(2),
			Styles: []string{"v8", name(2)}, NaClRefuses: strings.Repeat(name(9), random.IntN(3)), Splits: []Split{{random.IntN(4), name(99)}},
		}},
		Maps: []Map{{Oracle: name(2), Rows: []MapRow{{name(3), counts(), counts()}}}},
		Scan: &Scan{
			Instructions: 2, Padding: Padding{Bytes: 1, ByLength: []Share{{name(20), 1, 1}}},
			Marks: []Mark{{Place: Place{Address: random.Uint64()}}}, Files: []ScannedFile{{Name: name(1e9)}},
		},
	}
}

func shards(units []*Report, count int) []*Report {
	parts := make([]*Report, count)
	for i := range parts {
		parts[i] = &Report{Job: "job", Shard: &Shard{i, count}, Oracles: []Oracle{{Name: "model", Version: "1"}}}
	}
	for i, u := range units {
		parts[i%count].Join(u)
	}
	return parts
}

func units(random *rand.Rand, n, causes int) []*Report {
	all := make([]*Report, n)
	for i := range all {
		all[i] = unit(random, causes)
	}
	return all
}

func TestShardsGiveTheUnshardedReport(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		work := units(random, 1+random.IntN(30), 5)
		before := asJSON(t, work)
		whole := &Report{Job: "job"}
		whole.Join(work...)
		whole.Normalize()

		parts := shards(work, 1+random.IntN(8))
		for i, part := range parts {
			part.Normalize()
			var err error
			if parts[i], err = Read(strings.NewReader(asJSON(t, part))); err != nil {
				t.Fatal(err)
			}
		}
		random.Shuffle(len(parts), reflect.Swapper(parts))
		merged, err := Merge(parts)
		if err != nil || asJSON(t, merged) != asJSON(t, whole) {
			t.Fatalf("%v: got\n%s\nwant\n%s", err, asJSON(t, merged), asJSON(t, whole))
		}
		if n := int64(len(work)); merged.Cases != n || merged.Oracles[0].Judged != n || merged.Instructions != 2*n || len(merged.Marks) != len(work) {
			t.Fatalf("%d units add up to %s", n, asJSON(t, merged))
		}
		if asJSON(t, work) != before {
			t.Fatal("Join changed its parts")
		}
	}
}

func TestJoinSubjects(t *testing.T) {
	var r Report
	for _, s := range []Subject{
		{Coverage: []Coverage{{Op: "nop", Failed: 1, Skipped: 2}}},
		{Paddings: 1, Styles: []string{"intel", "v8"}, NaClRefuses: "666690", Splits: []Split{{2, "9090"}}},
		{Paddings: 2, Styles: []string{"llvm7", "v8"}, NaClRefuses: "cc", Splits: []Split{{2, "6690"}}, Coverage: []Coverage{{Op: "nop", Passed: 3, Failed: 1, Skipped: 2}}},
		{Paddings: 1, Styles: []string{"v8"}, Splits: []Split{{1, "90"}}},
	} {
		r.Join(&Report{Subjects: []Subject{s}})
	}
	r.Normalize()
	want := []Subject{{Paddings: 4, Styles: []string{"v8"}, NaClRefuses: "cc", Splits: []Split{{1, "90"}, {2, "6690"}}, Coverage: []Coverage{{Op: "nop", Passed: 3, Failed: 2, Skipped: 4}}}}
	if !reflect.DeepEqual(r.Subjects, want) {
		t.Errorf("got %+v", r.Subjects)
	}
}

func TestMergeRefuses(t *testing.T) {
	for want, spoil := range map[string]func(p []*Report) []*Report{
		"no report":                    func([]*Report) []*Report { return nil },
		"shard 2/3 is missing":         func(p []*Report) []*Report { return p[:2] },
		"shards 1/3, 2/3 are missing":  func(p []*Report) []*Report { return p[:1] },
		"and 999999989 more":           func(p []*Report) []*Report { p[0].Shard.Count = 1e9; return p[:1] },
		"shard 1/3 is repeated":        func(p []*Report) []*Report { return append(p, p[1]) },
		"report 2 of 3":                func(p []*Report) []*Report { p[1].Shard = nil; return p },
		"1/4 does not match shard 0/3": func(p []*Report) []*Report { p[1].Shard.Count = 4; return p },
		`job "other", not "job"`:       func(p []*Report) []*Report { p[2].Job = "other"; return p },
		`"model 2", not "model 1"`:     func(p []*Report) []*Report { p[2].Oracles[0].Version = "2"; return p },
		`version "2.43" of "gas"`: func(p []*Report) []*Report {
			p[1].Subjects, p[2].Subjects = []Subject{{Name: "gas", Version: "2.40"}}, []Subject{{Name: "gas", Version: "2.43"}}
			return p
		},
	} {
		if _, err := Merge(spoil(shards(nil, 3))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMergeKeepsTheVerdict(t *testing.T) {
	lone := &Report{}
	if got, err := Merge([]*Report{lone}); got != lone || err != nil {
		t.Errorf("a lone report became %v, %v", got, err)
	}
	interrupted := shards([]*Report{{Cases: 1}, {Cases: 1, Partial: true}}, 2)
	for _, parts := range [][]*Report{shards(nil, 2), interrupted} {
		if got, err := Merge(parts); err != nil || got.ExitCode() != 2 {
			t.Errorf("want exit 2 from %+v, %v", got, err)
		}
	}
}

func BenchmarkMerge(b *testing.B) {
	for _, count := range []int{100, 1000} {
		parts := shards(units(rand.New(rand.NewPCG(1, 2)), 10*count, 1e9), count)
		b.Run(fmt.Sprintf("%d shards, %d findings", count, 10*count), func(b *testing.B) {
			for b.Loop() {
				if _, err := Merge(parts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
