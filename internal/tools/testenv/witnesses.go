package testenv

import (
	"slices"
	"testing"
	"time"
)

// TimeWitnesses reports which share of n planted faults find finds, and the median and worst time that it takes to.
func TimeWitnesses(b *testing.B, n int, find func(i int) bool) {
	var times []float64
	for i := range n {
		if start := time.Now(); find(i) {
			times = append(times, time.Since(start).Seconds()*1000)
		}
	}
	if slices.Sort(times); len(times) == 0 {
		b.Fatal("no fault was found")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(n), "faults")
	b.ReportMetric(100*float64(len(times))/float64(n), "%found")
	b.ReportMetric(times[len(times)/2], "median-ms")
	b.ReportMetric(times[len(times)-1], "worst-ms")
}
