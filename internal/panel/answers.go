package panel

import (
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// Answers gives each oracle's answer on the first instruction of code, with its own words.
func (p *Panel) Answers(mode oracle.Mode, code []byte) ([]report.Answer, error) {
	input := oracle.NewInput(code)
	if _, err := p.Ask(oracle.Batch{Mode: mode, Inputs: []oracle.Input{input}}); err != nil {
		return nil, err
	}
	answers := p.AppendAnswers(nil, 0)
	p.AddWords(answers, mode, input.Code())
	return answers, nil
}

// AppendAnswers appends each oracle's answer on input i of the last batch, without words.
func (p *Panel) AppendAnswers(answers []report.Answer, i int) []report.Answer {
	for _, s := range p.seats {
		if got := s.results[i]; !s.predicate {
			answers = append(answers, report.Answer{
				Oracle: s.label, Status: got.Status.String(), Length: int(got.Length), Class: got.Class,
				Wrong: s.info.Role == oracle.Decoder && s.fault(p.modelled[i], p.truth[i], got) != noFault,
			})
		}
	}
	return answers
}

// AppendDigest appends bytes that are the same for two inputs only if AppendAnswers is.
func (p *Panel) AppendDigest(digest []byte, i int) []byte {
	for _, s := range p.seats {
		got := s.results[i]
		digest = append(digest, byte(got.Status), got.Length, byte(got.Class), byte(s.fault(p.modelled[i], p.truth[i], got)))
	}
	return digest
}

// AddWords gives the answers on one input each oracle's disassembly or description.
func (p *Panel) AddWords(answers []report.Answer, mode oracle.Mode, code []byte) {
	for i := range answers {
		if !p.seats[i].broken {
			answers[i].Text = p.seats[i].oracle.Describe(mode, code)
		}
	}
}
