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
func (c *Collector) Trees() []*Tree {
	type id struct {
		trace pcommon.TraceID
		span  pcommon.SpanID
	}
	spans := c.Spans()
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(a.StartTimestamp(), b.StartTimestamp()) })
	nodes := make([]*Tree, len(spans))
	byID := make(map[id]*Tree, len(spans))
	for i, span := range spans {
		nodes[i] = &Tree{Span: span}
		if !span.SpanID().IsEmpty() {
			byID[id{span.TraceID(), span.SpanID()}] = nodes[i]
		}
	}
	for _, record := range c.Logs() {
		if node := byID[id{record.TraceID(), record.SpanID()}]; node != nil {
			node.Logs = append(node.Logs, record)
		}
	}

	var roots []*Tree
	above := ancestry{}
	for _, node := range nodes {
		parent := byID[id{node.Span.TraceID(), node.Span.ParentSpanID()}]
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
	t.draw(&out, 0)
	return text.Printable(out.String())
}

func (t *Tree) draw(out *strings.Builder, depth int) {
	// Indenting without bound would make a long chain cost its square.
	const deepest = 32
	indent := strings.Repeat("  ", min(depth, deepest))
	fmt.Fprintf(out, "%s%s\n", indent, t.Span.Name())
	for _, record := range t.Logs {
		fmt.Fprintf(out, "%s  log %s\n", indent, record.Event())
	}
	for _, child := range t.Children {
		child.draw(out, depth+1)
	}
}
