package router

import (
	"slices"
	"strings"
)

// index narrows the rules to the few that a host and path could match, so that the cost
// of a request does not grow with the number of routes.
type index struct {
	byHost  map[string]*indexNode
	anyHost indexNode // wildcard hosts too
}

// indexNode stands for a run of path segments.
type indexNode struct {
	children map[string]*indexNode
	anyChild *indexNode // for a {NAME}
	here     []*rule    // rules whose path ends here
	below    []*rule    // rules that match here and further down
}

func (x *index) add(u *rule) {
	node := &x.anyHost
	if u.host != "" && !strings.HasPrefix(u.host, "*") {
		node = childOf(&x.byHost, u.host)
	}
	for _, segment := range u.stem {
		if segment.name == "" {
			node = childOf(&node.children, segment.key)
			continue
		}
		if node.anyChild == nil {
			node.anyChild = new(indexNode)
		}
		node = node.anyChild
	}
	if u.path != nil {
		node.here = append(node.here, u)
	} else {
		node.below = append(node.below, u)
	}
}

func childOf(children *map[string]*indexNode, key string) *indexNode {
	if *children == nil {
		*children = map[string]*indexNode{}
	}
	if (*children)[key] == nil {
		(*children)[key] = new(indexNode)
	}
	return (*children)[key]
}

// candidates appends the rules that might match, in the file's order.
func (x *index) candidates(dst []*rule, host, path []byte) []*rule {
	dst = x.byHost[string(host)].collect(x.anyHost.collect(dst, path), path)
	slices.SortFunc(dst, func(a, b *rule) int { return a.order - b.order })
	return dst
}

func (n *indexNode) collect(dst []*rule, path []byte) []*rule {
	var room [segmentRoom]byte
	for n != nil {
		dst = append(dst, n.below...)
		var segment []byte
		if segment, path = nextSegment(path); len(segment) == 0 {
			return append(dst, n.here...)
		}
		if n.anyChild != nil {
			dst = n.anyChild.collect(dst, path)
		}
		n = n.children[string(segmentKey(room[:0], segment))]
	}
	return dst
}
