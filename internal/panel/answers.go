package panel

import (
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// Answers gives each oracle's answer on the first instruction of code, with its own words.
func (p *Panel) Answers(mode oracle.Mode, code []byte) ([]report.Answer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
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
	for _, m := range p.members {
		if got := m.results[i]; !m.predicate {
			answers = append(answers, report.Answer{
				Oracle: m.label, Status: got.Status.String(), Length: int(got.Length), Class: got.Class,
				Wrong: m.info.Role == oracle.Decoder && m.faults[i] != noFault,
			})
		}
	}
	return answers
}

// AppendDigest appends bytes that are the same for two inputs only if AppendAnswers is.
func (p *Panel) AppendDigest(digest []byte, i int) []byte {
	for _, m := range p.members {
		got := m.results[i]
		digest = append(digest, byte(got.Status), got.Length, byte(got.Class), byte(m.faults[i]))
	}
	return digest
}

// AddWords gives the answers on one input each oracle's disassembly or description.
func (p *Panel) AddWords(answers []report.Answer, mode oracle.Mode, code []byte) {
	for i := range answers {
		if !p.members[i].broken {
			answers[i].Text = p.members[i].oracle.Describe(mode, code)
		}
	}
}
