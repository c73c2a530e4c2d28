// Package sealed keeps steps plain data, and their set closed.
package sealed

// Marked is a struct that embeds [Step]. No other module can name the method's argument.
type Marked interface{ Sealed(Step) }

// Step marks the struct that embeds it, as its last field.
type Step struct{}

// Sealed is only a mark. Were it unexported, linters would take each such field for unused.
func (Step) Sealed(Step) {}
