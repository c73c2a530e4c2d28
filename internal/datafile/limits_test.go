package datafile_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachLimitIsExact(t *testing.T) {
	const head = "version: 1\nname: a\n"
	for _, limit := range []struct {
		most    int
		file    func(n int) string
		refusal string
	}{
		{16 << 20, func(bytes int) string {
			const object = `{"version":1,"name":"a"}`
			return object + strings.Repeat(" ", bytes-len(object))
		}, "larger than 16 MiB"},
		{100, func(levels int) string {
			return head + "x-a: " + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1)
		}, "more than 100 levels"},
		{1_000_000, func(values int) string {
			// Keys count too. The rest of the file has eight, and the anchor a thousand.
			rest := values - 8 - 1000
			return head + "x-a: &a [" + strings.Repeat("1,", 999) + "]\nx-b: [" + strings.Repeat("*a,", rest/1000) + strings.Repeat("1,", rest%1000) + "]"
		}, "more than 1000000 values"},
		{64 << 20, func(bytes int) string {
			const unit, others = 1 << 16, len("version1nameax-ax-b")
			rest := bytes - others - unit
			return head + "x-a: &a " + strings.Repeat("a", unit) + "\nx-b: [" + strings.Repeat("*a,", rest/unit) + strings.Repeat("b", rest%unit) + "]"
		}, "more than 64 MiB of text"},
	} {
		if got, _, err := parse(limit.file(limit.most)); err != nil || got.Name != "a" {
			t.Errorf("at %d: %v", limit.most, err)
		}
		if _, _, err := parse(limit.file(limit.most + 1)); !strings.Contains(fmt.Sprint(err), limit.refusal) {
			t.Errorf("past %d: %v", limit.most, err)
		}
	}
}
