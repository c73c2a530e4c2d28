package cells

import (
	"fmt"
	"maps"
)

// store maps keys to JSON. A session's is replaced and never changed, so a cell's
// snapshot costs nothing.
type store struct {
	values map[string]string
	bytes  int
}

func (s *store) put(key, value string) {
	if s.values == nil {
		s.values = map[string]string{}
	}
	old, replaces := s.values[key]
	if s.bytes += len(value) - len(old); !replaces {
		s.bytes += len(key) + entryOverhead
	}
	s.values[key] = value
}

func (s *store) check(limit int) error {
	if s.bytes > limit {
		return fmt.Errorf("code-mode session would hold more than %d bytes of stored values", limit)
	}
	return nil
}

func (s *store) set(key, value string, limit int) error {
	s.put(key, value)
	return s.check(limit)
}

// with returns a store that has all the writes or, past the limit, none of them.
func (s *store) with(writes store, limit int) (store, error) {
	if len(writes.values) == 0 {
		return *s, nil
	}
	next := store{values: maps.Clone(s.values), bytes: s.bytes}
	for key, value := range writes.values {
		next.put(key, value)
	}
	if err := next.check(limit); err != nil {
		return *s, err
	}
	return next, nil
}
