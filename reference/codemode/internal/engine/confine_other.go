//go:build !linux

package engine

// confine has nothing to add here: the engine is given no function that reaches a
// file, the network or a process.
func confine() {}
