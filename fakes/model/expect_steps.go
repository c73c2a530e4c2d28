package model

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
)

// ExpectRequest fails unless the request's body fits a pattern, as [script.Diff] describes.
type ExpectRequest struct {
	Pattern script.JSON `yaml:"expect-request,required"`
	step
}

func (s ExpectRequest) check() error { return engine.CheckPatterns(s.Pattern) }

func (s ExpectRequest) play(_ context.Context, r *engine.Run) error {
	pattern, err := r.Expand(s.Pattern)
	if err != nil {
		return err
	}
	if body := responseOf(r).request.Body; !body.Fits(pattern) {
		return errors.New(engine.Nearest(pattern, []script.JSON{body}))
	}
	return nil
}

// ExpectOutput fails unless the request brings the output of a call, and that holds a
// text. A turn completes even if its tool broke, so this is where a script finds out.
type ExpectOutput struct {
	Text string `yaml:"expect-output,required"`
	step
}

func (s ExpectOutput) play(_ context.Context, r *engine.Run) error {
	const shown = 2000
	want, err := r.ExpandText(s.Text)
	if err != nil {
		return err
	}
	switch output, found := responseOf(r).request.Output(); {
	case !found:
		return errors.New("the request brings no tool output")
	case !strings.Contains(withoutFigures(output), want):
		return errors.New(text.Field("expected", want) + "\n" + text.Field("output", text.Clip(output, shown)))
	default:
		return nil
	}
}

var figures = regexp.MustCompile(`(?m)^(Chunk ID:|Wall time|Original token count:|Process running with session ID).*$`)

// withoutFigures drops the ids and times that Codex puts above an output. An expected
// "42" would now and then be found in them.
func withoutFigures(output string) string {
	header, rest, found := strings.Cut(output, "\nOutput:\n")
	if !found {
		return output
	}
	return figures.ReplaceAllString(header, "$1") + "\nOutput:\n" + rest
}
