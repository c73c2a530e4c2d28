package clientscript

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/peerproof/peerproof/collector"
	"github.com/peerproof/peerproof/fakes/caller"
	"github.com/peerproof/peerproof/fakes/internal/engine"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
)

// trace makes up a caller's span, and sends the requests that follow under it.
type trace struct {
	// Name is that of a variable with traceId, spanId and traceparent. "none" ends the tracing.
	Name      string `yaml:"trace,required" variable:"sets"`
	Unsampled bool   `yaml:"unsampled"`
	step
}

func (s trace) check() error { return engine.CheckVariable(s.Name) }

func (s trace) play(_ context.Context, r *engine.Run) error {
	if r.Envelope = ""; s.Name == "none" {
		return nil
	}
	from := caller.New()
	from.Sampled = !s.Unsampled
	r.Set(s.Name, script.JSONf(`{"traceId":%v,"spanId":%v,"traceparent":%v}`, from.TraceID, from.SpanID, from.Traceparent()))
	r.Envelope = script.JSONf(`{"trace":{"traceparent":%v}}`, from.Traceparent())
	return nil
}

// wanted are the options of a step that waits for an exported record.
type wanted struct {
	// Attributes is a pattern for the record's attributes.
	Attributes script.JSON `yaml:"attributes"`
	// Where is a pattern for the whole record.
	Where script.JSON `yaml:"where"`
	// As names a variable for the record.
	As     string        `yaml:"as" variable:"sets"`
	Within time.Duration `yaml:"within"`
}

func (w wanted) check() error {
	return cmp.Or(engine.CheckPatterns(w.Attributes, w.Where), engine.CheckVariable(w.As))
}

// await takes the first record of the name that fits and that no step has taken.
func (w wanted) await(ctx context.Context, r *engine.Run, kind, name string, more script.JSON, records func() []script.JSON) error {
	pattern := script.JSONf(`{"name":%v}`, name).Merge(more).Merge(w.Where)
	if w.Attributes != "" {
		pattern = pattern.Merge(script.JSONf(`{"attributes":%v}`, w.Attributes))
	}
	pattern, err := r.Expand(pattern)
	if err = cmp.Or(err, r.Flush(ctx)); err != nil {
		return err
	}
	st := stageOf(r)
	ctx, cancel := st.within(ctx, w.Within)
	defer cancel()
	var seen []script.JSON
	err = st.collector.Wait(ctx, func() bool {
		seen = records()
		// Records that read alike are told apart by their count.
		alike := map[script.JSON]int{}
		for _, record := range seen {
			alike[record]++
			if key := fmt.Sprint(alike[record], record); !st.taken[key] && record.Fits(pattern) {
				if st.taken[key] = true; w.As != "" {
					r.Set(w.As, record)
				}
				return true
			}
		}
		return false
	})
	if err != nil {
		return fmt.Errorf("no such %s was exported: %w\n%s", kind, err, nearestRecord(pattern, seen))
	}
	return nil
}

func nearestRecord(pattern script.JSON, records []script.JSON) string {
	var names []string
	var named []script.JSON
	for _, record := range records {
		if names = append(names, record.Get("name").Text()); record.Get("name").Fits(pattern.Get("name")) {
			named = append(named, record)
		}
	}
	if named != nil {
		return engine.Nearest(pattern, named)
	}
	slices.Sort(names)
	return text.Field("expected", text.Clip(string(pattern), 300)) + "\n" +
		text.Field("exported", cmp.Or(text.Clip(strings.Join(slices.Compact(names), ", "), 600), "none at all"))
}

// attributesOf survives a value that JSON cannot hold, such as NaN.
func attributesOf(attributes pcommon.Map) script.JSON {
	members := map[string]script.JSON{}
	for key, value := range attributes.All() {
		members[key] = valueOf(value)
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(members)) {
		parts = append(parts, string(script.JSONf(`%v:%v`, key, members[key])))
	}
	return script.JSON("{" + strings.Join(parts, ",") + "}")
}

func valueOf(value pcommon.Value) script.JSON {
	if encoded, err := json.Marshal(value.AsRaw()); err == nil {
		return script.JSON(encoded)
	}
	return script.JSONOf(value.AsString())
}

// span waits for an exported span of that name.
type span struct {
	Name string `yaml:"span,required"`
	// ChildOf names the parent: a trace step's variable, or an earlier span's.
	ChildOf string `yaml:"child-of" variable:"names"`
	wanted
	step
}

func (s span) check() error { return cmp.Or(engine.CheckVariable(s.ChildOf), s.wanted.check()) }

func (s span) play(ctx context.Context, r *engine.Run) error {
	var parent script.JSON
	if s.ChildOf != "" {
		parent = script.JSONf(`{"traceId":%v,"parentSpanId":%v}`, "${"+s.ChildOf+".traceId}", "${"+s.ChildOf+".spanId}")
	}
	return s.await(ctx, r, "span", s.Name, parent, func() (records []script.JSON) {
		for _, got := range stageOf(r).collector.Spans() {
			records = append(records, script.JSONf(
				`{"name":%v,"attributes":%v,"traceId":%v,"spanId":%v,"parentSpanId":%v,"kind":%v,"status":%v,"resource":%v}`,
				got.Name(), attributesOf(got.Attributes()), got.TraceID().String(), got.SpanID().String(), got.ParentSpanID().String(),
				strings.ToLower(got.Kind().String()), strings.ToLower(got.Status().Code().String()), attributesOf(got.Resource.Attributes())))
		}
		return records
	})
}

// logRecord waits for an exported log record with that event name.
type logRecord struct {
	Event string `yaml:"log,required"`
	wanted
	step
}

func (s logRecord) play(ctx context.Context, r *engine.Run) error {
	return s.await(ctx, r, "log record", s.Event, "", func() (records []script.JSON) {
		for _, got := range stageOf(r).collector.Logs() {
			records = append(records, script.JSONf(`{"name":%v,"attributes":%v,"traceId":%v,"spanId":%v,"severity":%v,"body":%v,"resource":%v}`,
				got.Event(), attributesOf(got.Attributes()), got.TraceID().String(), got.SpanID().String(),
				got.SeverityText(), valueOf(got.Body()), attributesOf(got.Resource.Attributes())))
		}
		return records
	})
}

// notExported searches all the telemetry for a text, plain or encoded. It follows a stop step.
type notExported struct {
	Text string `yaml:"not-exported,required"`
	step
}

func (s notExported) check() error {
	if len(s.Text) < collector.MinSecretBytes {
		return fmt.Errorf("a text of less than %d bytes would be found by chance", collector.MinSecretBytes)
	}
	return nil
}

func (notExported) outline(o *outline) error {
	if !o.flushed {
		return errors.New(`a running program may not have exported everything yet; put "stop: sigterm" or "stop: stdin-end" before this step`)
	}
	return nil
}

func (s notExported) play(_ context.Context, r *engine.Run) error {
	secret, err := r.ExpandText(s.Text)
	if err != nil {
		return err
	}
	received := stageOf(r).collector
	received.Close() // The last export may still be on its way.
	leaks, err := received.Leaks(collector.Secret{Label: "the text", Text: secret})
	var places []string
	for _, leak := range leaks[:min(len(leaks), 8)] {
		places = append(places, leak.Place())
	}
	switch {
	case places != nil:
		return errors.New(text.Field("found", strings.Join(places, "\n")))
	case err != nil:
		return unplayable{err}
	case len(received.Spans())+len(received.Logs()) == 0:
		return errors.New("no span or log record was exported at all, so the absence proves nothing")
	}
	return nil
}
