// Package sealed keeps steps plain data, and their set closed.
package sealed

// Marked is a struct that embeds [Step].
type Marked interface{ isStep() }

// Step marks the struct that embeds it, as its last field.
type Step struct{}

func (Step) isStep() {}
