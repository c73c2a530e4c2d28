package collector

import (
	"fmt"
	"iter"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// place describes a part of a record, and is called only when it leaks.
type place func() string

func (p place) and(part string) place {
	return func() string { return p() + ", " + part }
}

func (s *leakSearch) named(kind, name string) place {
	return func() string { return kind + ` "` + s.show(name, name) + `"` }
}

func (s *leakSearch) within(outer place, kind, name string) place {
	return func() string { return outer() + ", " + s.named(kind, name)() }
}

func (s *leakSearch) batch(b batch) {
	for _, origin := range b.origins {
		s.attributes(origin.Resource.Attributes(), func() string { return "the resource of " + string(s.signal) })
		scope := s.named("scope", origin.Scope.Name())
		s.check(origin.Scope.Name(), scope.and("its name"))
		s.check(origin.Scope.Version(), scope.and("its version"))
		s.attributes(origin.Scope.Attributes(), scope)
	}
	for _, record := range b.logs {
		s.log(record)
	}
	for _, span := range b.spans {
		s.span(span)
	}
	for _, metric := range b.metrics {
		s.metric(metric)
	}
}

func (s *leakSearch) log(record Log) {
	var at place = func() string {
		if record.Event() == "" {
			return "a log record"
		}
		return s.named("log", record.Event())()
	}
	s.value(record.Body(), at.and("its body"))
	s.check(record.EventName(), at.and("its event name"))
	s.check(record.SeverityText(), at.and("its severity text"))
	s.attributes(record.Attributes(), at)
}

func (s *leakSearch) span(span Span) {
	at := s.named("span", span.Name())
	s.check(span.Name(), at.and("its name"))
	s.check(span.Status().Message(), at.and("its status message"))
	s.check(span.TraceState().AsRaw(), at.and("its trace state"))
	s.attributes(span.Attributes(), at)
	for _, event := range span.Events().All() {
		inEvent := s.within(at, "event", event.Name())
		s.check(event.Name(), inEvent.and("its name"))
		s.attributes(event.Attributes(), inEvent)
	}
	for _, link := range span.Links().All() {
		s.check(link.TraceState().AsRaw(), at.and("a link, its trace state"))
		s.attributes(link.Attributes(), at.and("a link"))
	}
}

func (s *leakSearch) metric(metric Metric) {
	at := s.named("metric", metric.Name())
	s.check(metric.Name(), at.and("its name"))
	s.check(metric.Description(), at.and("its description"))
	s.check(metric.Unit(), at.and("its unit"))
	s.attributes(metric.Metadata(), at.and("its metadata"))
	switch metric.Type() {
	case pmetric.MetricTypeGauge:
		searchPoints(s, metric.Gauge().DataPoints().All(), at)
	case pmetric.MetricTypeSum:
		searchPoints(s, metric.Sum().DataPoints().All(), at)
	case pmetric.MetricTypeHistogram:
		searchPoints(s, metric.Histogram().DataPoints().All(), at)
	case pmetric.MetricTypeExponentialHistogram:
		searchPoints(s, metric.ExponentialHistogram().DataPoints().All(), at)
	case pmetric.MetricTypeSummary:
		searchPoints(s, metric.Summary().DataPoints().All(), at)
	}
}

func searchPoints[P interface{ Attributes() pcommon.Map }](s *leakSearch, points iter.Seq2[int, P], at place) {
	for _, point := range points {
		s.attributes(point.Attributes(), at)
		if sampled, ok := any(point).(interface{ Exemplars() pmetric.ExemplarSlice }); ok {
			for _, exemplar := range sampled.Exemplars().All() {
				s.attributes(exemplar.FilteredAttributes(), at.and("an exemplar"))
			}
		}
	}
}

func (s *leakSearch) attributes(attributes pcommon.Map, at place) {
	for key, value := range attributes.All() {
		s.check(key, at.and("the name of an attribute"))
		// A closure that is handed to value goes on the heap, which scalars need not pay for.
		if isScalar(value) {
			s.check(value.AsString(), func() string { return s.attribute(at, key) })
		} else {
			s.value(value, func() string { return s.attribute(at, key) })
		}
	}
}

func (s *leakSearch) attribute(owner place, key string) string {
	return owner() + ", attribute " + s.show(key, key)
}

func isScalar(value pcommon.Value) bool {
	kind := value.Type()
	return kind != pcommon.ValueTypeBytes && kind != pcommon.ValueTypeMap && kind != pcommon.ValueTypeSlice
}

func (s *leakSearch) value(value pcommon.Value, at place) {
	switch value.Type() {
	case pcommon.ValueTypeBytes:
		s.check(string(value.Bytes().AsRaw()), at)
	case pcommon.ValueTypeMap:
		for key, inner := range value.Map().All() {
			s.check(key, at.and("the name of a key"))
			s.value(inner, func() string { return at() + "." + s.show(key, key) })
		}
	case pcommon.ValueTypeSlice:
		s.slice(value.Slice(), at)
	default:
		s.check(value.AsString(), at)
	}
}

// slice also reads an array of small integers as bytes, which is what some SDKs
// make of a buffer.
func (s *leakSearch) slice(items pcommon.Slice, at place) {
	var buffer []byte
	for i, item := range items.All() {
		if item.Type() == pcommon.ValueTypeInt && item.Int() >= 0 && item.Int() <= 0xff {
			buffer = append(buffer, byte(item.Int()))
		}
		s.value(item, func() string { return fmt.Sprintf("%s[%d]", at(), i) })
	}
	s.check(string(buffer), at.and("read as bytes"))
}
