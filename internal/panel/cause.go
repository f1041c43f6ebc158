package panel

import (
	"errors"

	"github.com/nopdiff/nopdiff/internal/panel/feature"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A cause is what the failures of one finding share.
type cause struct {
	mode  oracle.Mode
	fault fault
	known *known.Divergence
	what  string // the encodings, as in "register forms of 0F 1F"; "" if known
}

// These stand in for the encodings of a cause that names none.
const (
	afterEarlierRequests = "what is right when asked alone"
	untraced             = "some instructions" // the oracle stopped answering before the experiments were done
)

// A failure is a case that waits for its cause.
type failure struct {
	symptom
	weight int64
	before []oracle.Input // what a respondent was asked earlier in the same batch
}

// mostWaiting is how many failures of a mode may wait. Experiments are cheaper in large batches, but memory must stay flat.
// An oracle that is no subject costs nothing to start, so fewer of its failures wait.
const mostWaiting, fewWaiting = 1 << 16, 1 << 12

// settle finds the cause of each failure that waits, and counts it there.
func (m *member) settle() error {
	var errs []error
	for _, mode := range modes {
		errs = append(errs, m.settleMode(mode))
	}
	m.keptInputs = 0
	return errors.Join(errs...)
}

func (m *member) settleMode(mode oracle.Mode) error {
	failures := m.waiting[mode/32]
	if len(failures) == 0 {
		return nil
	}
	m.waiting[mode/32] = nil
	symptoms := make([]symptom, len(failures))
	for i := range failures {
		symptoms[i] = failures[i].symptom
	}
	causes, forms, err := m.diagnose(mode, symptoms)
	if m.isRespondent() && !m.broken {
		err = m.blameHistory(causes, forms)
	}
	for i, c := range causes {
		if m.broken {
			c.what = untraced
		}
		least := group{count: failures[i].weight, least: forms[i]}
		if m.keepsWitnesses || c.what == afterEarlierRequests {
			least.least, least.before = failures[i].symptom, failures[i].before
		}
		m.causes.add(c, least.graded(mode))
		if m.trial != nil {
			m.recordFailure(&failures[i].input, c)
		}
	}
	if err != nil || m.broken || m.trial != nil || len(failures) < fewWaiting { // A subject's cases are recorded one by one.
		return err
	}
	return m.learnBare(mode, symptoms, causes)
}

// tracedRules is the set of the rules that are broken in a mode by some cause that has been found.
func (m *member) tracedRules(mode oracle.Mode) map[*rules.Rule]bool {
	traced := map[*rules.Rule]bool{}
	for c := range m.causes {
		if c.mode == mode && c.what != untraced && c.known == nil {
			traced[verdicts[c.fault].rule] = true
		}
	}
	return traced
}

// diagnose gives the cause of each symptom, and the plainest form of it. Both depend on that symptom alone.
func (m *member) diagnose(mode oracle.Mode, symptoms []symptom) ([]cause, []symptom, error) {
	forms, err := m.plainest(mode, symptoms, feature.Steps)
	causes, named := make([]cause, len(forms)), map[symptom]cause{}
	for i, form := range forms {
		if _, ok := named[form]; !ok {
			named[form] = m.causeOf(mode, &form)
		}
		causes[i] = named[form]
	}
	return causes, forms, err
}

// causeOf names the cause of a symptom that cannot be made plainer.
func (m *member) causeOf(mode oracle.Mode, s *symptom) cause {
	if s.known != nil {
		return cause{mode: mode, fault: fault(s.known.Departures[0]), known: s.known}
	}
	c, inst := cause{mode: mode, fault: s.fault}, model.Decode(s.input.Code(), mode)
	switch {
	case s.fault == fault(oracle.HidesEffect) && inst.HintName() != "":
		c.what = inst.HintName()
	case s.fault == fault(oracle.Refuses) && inst.Status == oracle.Sized:
		c.what = "prefix padding on an ordinary instruction"
	default:
		c.what = feature.Name(&s.input, mode, s.fault.isAboutMeaning())
	}
	return c
}

// blameHistory asks about the least form of each cause alone. If the answer is then right, the features
// of that form are chance, and all such causes are one: state that leaks from one request to the next.
func (m *member) blameHistory(causes []cause, forms []symptom) error {
	found, blamed := groups{}, map[cause]cause{}
	for i, c := range causes {
		found.add(c, group{least: forms[i]}.graded(c.mode))
	}
	for c, g := range found {
		alone, err := m.examine(c.mode, g.least.input)
		if err != nil {
			return err
		}
		blamed[c] = c
		if alone[0].fault == noFault {
			blamed[c] = historyOf(c)
		}
	}
	for i, c := range causes {
		causes[i] = blamed[c]
	}
	return nil
}

// historyOf keeps of a cause only its mode and its rule.
func historyOf(c cause) cause {
	if c.fault.isAboutMeaning() {
		return cause{mode: c.mode, fault: fault(oracle.HidesEffect), what: afterEarlierRequests}
	}
	return cause{mode: c.mode, fault: fault(oracle.Missizes), what: afterEarlierRequests}
}
