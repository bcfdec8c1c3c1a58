package router

import (
	"bytes"
	"slices"

	"github.com/stockgate/stockgate/internal/refusal"
)

// addGuardValues adds the path values of a guard, if every reading that reaches its route agrees on them.
func (s *search) addGuardValues(guard *rule) refusal.Refusal {
	if guard.path == nil || !guard.path.hasValues {
		return refusal.None()
	}
	first := slices.IndexFunc(s.hits, func(hit guardHit) bool { return hit.rule == guard })
	path := s.readings.paths[s.hits[first].pathAt]
	if !s.valuesAgree(guard, path) {
		return refusal.New(refusal.BadRequest, "A value in the path can be read in more than one way. Send it in its plain form.")
	}
	s.addValues(guard, path)
	return refusal.None()
}

func (s *search) valuesAgree(guard *rule, path []byte) bool {
	// With two layers of escapes, a value depends on how many the shop takes off.
	if s.buffer = appendDecoded(s.buffer[:0], s.path); hasEscape(s.buffer) {
		return false
	}
	var room, otherRoom [segmentRoom]byte
	for _, hit := range s.hits {
		if hit.route != guard.route || hit.path == nil {
			continue
		}
		for _, segment := range guard.path.loose {
			if segment.name == "" {
				continue
			}
			other := hit.path.value(s.readings.paths[hit.pathAt], segment.name)
			if other != nil && !bytes.Equal(appendDecoded(room[:0], guard.path.value(path, segment.name)), appendDecoded(otherRoom[:0], other)) {
				return false
			}
		}
	}
	return true
}

func (s *search) addValues(u *rule, path []byte) {
	if u.path == nil {
		return
	}
	for _, segment := range u.path.loose {
		if segment.name != "" {
			s.buffer = appendDecoded(s.buffer[:0], u.path.value(path, segment.name))
			s.request().AddPathValue(segment.name, s.buffer)
		}
	}
}

// value returns the segment of a matching path that stands for {name}, or nil if the pattern has no such name.
func (p *pathPattern) value(path []byte, name string) []byte {
	for _, want := range p.loose {
		var segment []byte
		if segment, path = nextSegment(path); want.name == name {
			return segment
		}
	}
	return nil
}
