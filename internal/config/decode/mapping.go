package decode

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

const maxMergeDepth = 16

// Entry is one key of a mapping, with its value.
type Entry struct{ Key, Value *yaml.Node }

// Unalias returns the node that an alias refers to, or else n itself.
func Unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether the value is empty, null or ~.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// Entries lists a mapping's keys, then those that << merges in and that it does not have itself.
func (at *Place) Entries(n *yaml.Node) []Entry { return at.entries(n, 0) }

func (at *Place) entries(n *yaml.Node, depth int) []Entry {
	var list, merges []Entry
	seen := map[string]*yaml.Node{}
	for i := 0; i+1 < len(n.Content) && at.Spend(1); i += 2 {
		key, value := Unalias(n.Content[i]), n.Content[i+1]
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			at.ErrorAt(PositionOf(key), "a key must be plain text; put it in quotes")
		case first != nil:
			at.ErrorAt(PositionOf(key), "key %s is already on line %d; keep one", Quote(key.Value), first.Line)
		case key.ShortTag() == "!!merge":
			seen[key.Value], merges = key, append(merges, Entry{key, Unalias(value)})
		default:
			seen[key.Value], list = key, append(list, Entry{key, value})
		}
	}
	for _, merge := range merges {
		for _, e := range at.merged(merge, depth) {
			if seen[e.Key.Value] == nil {
				seen[e.Key.Value], list = e.Key, append(list, e)
			}
		}
	}
	return list
}

func (at *Place) merged(merge Entry, depth int) []Entry {
	mappings := []*yaml.Node{merge.Value}
	if merge.Value.Kind == yaml.SequenceNode {
		mappings = merge.Value.Content
	}
	var list []Entry
	for _, mapping := range mappings {
		switch mapping = Unalias(mapping); {
		case !at.Spend(1):
			return nil
		case mapping.Kind != yaml.MappingNode:
			at.ErrorAt(PositionOf(merge.Key), "<< merges only keys and values; write <<: *name, where &name marks a mapping")
		case depth == maxMergeDepth:
			at.ErrorAt(PositionOf(merge.Key), "<< merges itself, or is nested over %d deep; write the keys out", maxMergeDepth)
		default:
			list = append(list, at.entries(mapping, depth+1)...)
		}
	}
	return list
}

// Enter is the place of an entry that the file has.
func (at *Place) Enter(e Entry) *Place {
	child := at.Key(e.Key.Value)
	child.KeyAt = PositionOf(e.Key)
	return child
}

// unknownKey reports a key that is not among the known ones. The key that was meant is not also reported as missing.
func (at *Place) unknownKey(key *yaml.Node, known []string) {
	name := key.Value
	if strings.HasPrefix(name, "\u3000") || strings.HasPrefix(name, "\u00a0") {
		at.ErrorAt(PositionOf(key), oddSpace)
		return
	}
	// In {token:abc} the value is part of the key, and must not be shown.
	if cut := strings.IndexAny(name, ":：= \u00a0\u3000"); cut > 0 {
		name = name[:cut]
	}
	meant := Closest(name, known)
	if meant != "" && !at.Key(meant).Given {
		at.Key(meant).Unread = true
	}
	switch {
	case name == meant && strings.HasPrefix(key.Value, name+"："):
		at.ErrorAt(PositionOf(key), fullWidthColon)
	case len(name) == 3 && strings.Trim(name, "0123456789") == "":
		at.ErrorAt(PositionOf(key), "a comma ends a value inside {...}; write a number without one, as in 1000 or 1_000")
	case name == meant && name != "":
		at.ErrorAt(PositionOf(key), "%s is not followed by a colon and a space; write %s: VALUE", Quote(name), name)
	default:
		at.ErrorAt(PositionOf(key), "unknown key %s; %s", Quote(name), Suggest(name, known))
	}
}
