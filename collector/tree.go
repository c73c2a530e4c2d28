package collector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/peerproof/peerproof/internal/text"
)

// Tree is a span with the spans below it and the log records that name it.
type Tree struct {
	Span     Span
	Logs     []Log
	Children []*Tree
}

// Trees links the spans by their ids. A span is a root if its parent has not
// arrived, or if it would close a cycle. Siblings are in order of their start.
func (c *Collector) Trees() []*Tree { return link(c.Spans(), c.Logs()) }

type spanID struct {
	trace pcommon.TraceID
	span  pcommon.SpanID
}

func (s Span) id() spanID { return spanID{s.TraceID(), s.SpanID()} }

func (s Span) parent() spanID { return spanID{s.TraceID(), s.ParentSpanID()} }

func link(spans []Span, logs []Log) []*Tree {
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(a.StartTimestamp(), b.StartTimestamp()) })
	nodes := make([]*Tree, len(spans))
	byID := make(map[spanID]*Tree, len(spans))
	for i, span := range spans {
		nodes[i] = &Tree{Span: span}
		if !span.SpanID().IsEmpty() {
			byID[span.id()] = nodes[i]
		}
	}
	for _, record := range logs {
		if node := byID[spanID{record.TraceID(), record.SpanID()}]; node != nil {
			node.Logs = append(node.Logs, record)
		}
	}

	var roots []*Tree
	above := ancestry{}
	for _, node := range nodes {
		parent := byID[node.Span.parent()]
		if parent == nil || above.root(parent) == node {
			roots = append(roots, node)
			continue
		}
		above[node] = parent
		parent.Children = append(parent.Children, node)
	}
	return roots
}

// ancestry maps a node to some ancestor. Lookups shorten the paths.
type ancestry map[*Tree]*Tree

func (a ancestry) root(node *Tree) *Tree {
	for a[node] != nil {
		if higher := a[a[node]]; higher != nil {
			a[node] = higher
		}
		node = a[node]
	}
	return node
}

// String draws the tree: a line for each span, and for each log event in it.
func (t *Tree) String() string {
	var out strings.Builder
	t.walk(0, func(node *Tree, indent string) {
		fmt.Fprintf(&out, "%s%s\n", indent, node.Span.Name())
		for _, record := range node.Logs {
			fmt.Fprintf(&out, "%s  log %s\n", indent, record.Event())
		}
	})
	return text.Printable(out.String())
}

func (t *Tree) walk(depth int, visit func(node *Tree, indent string)) {
	// Indenting without bound would make a long chain cost its square.
	const deepest = 32
	visit(t, strings.Repeat("  ", min(depth, deepest)))
	for _, child := range t.Children {
		child.walk(depth+1, visit)
	}
}
