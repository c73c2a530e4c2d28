package grpchost

import "testing"

func TestOnlyTheLatestIDsAreRecognised(t *testing.T) {
	var ids recent[int]
	for id := range 16_384 {
		ids.add(id)
		ids.add(id)
	}
	if !ids.has(0) {
		t.Error("the first of 16,384 is forgotten")
	}
	if ids.add(16_384); ids.has(0) || !ids.has(1) || !ids.has(16_384) {
		t.Error("one more did not replace just the oldest")
	}
}
