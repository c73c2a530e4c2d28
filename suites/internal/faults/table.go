package faults

import (
	"slices"

	"github.com/peerproof/peerproof/internal/selfexec"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/target"
)

// Control is the key of a wrapper with nothing wrong.
const Control = "no fault"

// Row is one fault, as the hooks H of its role's wrapper. The rule is the id without
// the role, and the name is that of [Fault].
type Row[H any] = struct {
	Rule, Name string
	Hooks      H
}

// Table is the faults of one role. Hooks cannot cross to the wrapper's process, so a
// key does, and the wrapper looks them up.
type Table[H any] struct {
	role spec.Role
	rows []Row[H]
}

// NewTable joins the lists. R is the role's own name for a row, which spares its
// lists the field names.
func NewTable[H any, R ~Row[H]](role spec.Role, lists ...[]R) Table[H] {
	table := Table[H]{role: role}
	for _, row := range slices.Concat(lists...) {
		table.rows = append(table.rows, Row[H](row))
	}
	return table
}

func keyOf[H any](row Row[H]) string { return row.Rule + ": " + row.Name }

// Hooks are those of the key's fault, and empty for [Control].
func (t Table[H]) Hooks(key string) (hooks H) {
	if i := slices.IndexFunc(t.rows, func(row Row[H]) bool { return keyOf(row) == key }); i >= 0 {
		hooks = t.rows[i].Hooks
	}
	return hooks
}

// Keys lists those of the faults.
func (t Table[H]) Keys() (keys []string) {
	for _, row := range t.rows {
		keys = append(keys, keyOf(row))
	}
	return keys
}

// Set puts each fault's program behind the named [selfexec] helper, which gets the key
// and then the good command. Adjust, unless nil, changes the program further.
func (t Table[H]) Set(helper string, adjust func(key string, program *target.Program)) Set {
	behind := func(key string) Wrap {
		return func(program target.Program) target.Program {
			program.Command = append(selfexec.Argv(helper, key), program.Command...)
			if adjust != nil {
				adjust(key, &program)
			}
			return program
		}
	}
	set := Set{Role: t.role, Control: behind(Control)}
	for _, row := range t.rows {
		set.Faults = append(set.Faults, Fault{Rule: string(t.role) + "/" + row.Rule, Name: row.Name, Wrap: behind(keyOf(row))})
	}
	return set
}
