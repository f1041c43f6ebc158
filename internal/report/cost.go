package report

import "github.com/nopdiff/nopdiff/oracle"

// A Cost is what the padding of one style or target takes in one mode, in core
// cycles. Warm is in a small loop; cold is in one too long for the CPU's cache
// of decoded instructions. Timings never change a finding or the exit status.
type Cost struct {
	Style string      `json:"style"` // or the target
	Mode  oracle.Mode `json:"mode"`

	// These are means over Lengths.
	Cycles     float64 `json:"cycles"`
	ColdCycles float64 `json:"cold_cycles"`

	// Spread is how far apart the best timings lie, as a fraction.
	Spread float64 `json:"spread"`

	// OverBest is the fraction by which it is slower than the best split or a jump.
	OverBest     float64 `json:"over_best"`
	ColdOverBest float64 `json:"cold_over_best"`

	Lengths []Timed `json:"lengths"`

	// Untimed says why some length from 1 to 63 is missing.
	Untimed string `json:"untimed,omitempty"`
}

// Timed is the cost of one padding.
type Timed struct {
	Length     int     `json:"length"`
	Bytes      string  `json:"bytes"`
	Split      string  `json:"split"` // the lengths of its instructions, as in "2x10+3", or "jump"
	Cycles     float64 `json:"cycles"`
	ColdCycles float64 `json:"cold_cycles"`
}

// Timing is what the costs say of the CPU itself.
type Timing struct {
	CPU    string `json:"cpu"`
	Rounds int    `json:"rounds"` // how often each padding was visited

	// Noisy means that a spread is over 10%, so that small differences say nothing.
	Noisy bool `json:"noisy"`

	Modes []Cheapest `json:"modes"`
}

// Cheapest is the best padding that was found in one mode.
type Cheapest struct {
	Mode oracle.Mode `json:"mode"`

	// Each list has one entry for each length from 1 on; Jumps begins at 2.
	OneInstruction []Timed `json:"one_instruction"`
	Best           []Timed `json:"best"`
	ColdBest       []Timed `json:"cold_best"`
	Jumps          []Timed `json:"jumps"`

	// JumpFrom is the length from which a jump always wins, or 0 if that is past 256.
	JumpFrom     int `json:"jump_from"`
	ColdJumpFrom int `json:"cold_jump_from"`
}
