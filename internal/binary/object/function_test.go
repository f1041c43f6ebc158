package object

import (
	"math/rand/v2"
	"testing"
)

func TestFunctionDoesNotDependOnEarlierQuestions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := &Section{Code: make([]byte, 400)}
	for at := 2; at < 390; at += 5 {
		s.Functions = append(s.Functions, Span{at, at + 1 + random.IntN(5)})
	}
	for i, at := 0, 0; i < 10_000; i, at = i+1, (at+390+random.IntN(45))%400 {
		fresh := &Section{Code: s.Code, Functions: s.Functions, recent: len(s.Functions)}
		want, wantInside := fresh.Function(at)
		if got, inside := s.Function(at); got != want || inside != wantInside || at < got.Start || at >= got.End {
			t.Fatalf("at %d: got %v, %v; want %v, %v", at, got, inside, want, wantInside)
		}
	}
}
