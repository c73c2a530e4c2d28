package datafile

import "go.yaml.in/yaml/v3"

// checkMarks refuses YAML with too many values before it is parsed, which takes seconds and
// gigabytes. Every value follows a mark. Those inside texts count too, for simplicity.
func (f *File) checkMarks(data []byte) error {
	line, marks := 1, 0
	for i, b := range data {
		switch b {
		case '\n':
			line++
		case ',', '[', '{':
			marks++
		case '-', ':', '?':
			if i+1 < len(data) && data[i+1] <= ' ' {
				marks++
			}
		}
		if marks > MaxValues {
			return f.errorf(line, "more than %d values, going by the commas, colons, dashes and brackets", MaxValues)
		}
	}
	return nil
}

// extent is the size of a node with its aliases expanded.
type extent struct{ values, bytes, depth int }

// measure enforces the limits without expanding anything, so an alias bomb is
// refused at once. An alias of its own ancestor runs into the depth limit.
func (f *File) measure(node *yaml.Node, depth int, anchors map[*yaml.Node]extent) (extent, error) {
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	total, known := anchors[node]
	if depth+total.depth > MaxDepth {
		return total, f.errorf(line, "nested more than %d levels deep", MaxDepth)
	}
	if known {
		return total, nil
	}
	total.values, total.bytes = 1, len(node.Value)
	for _, child := range node.Content {
		part, err := f.measure(child, depth+1, anchors)
		if err != nil {
			return total, err
		}
		total = extent{values: total.values + part.values, bytes: total.bytes + part.bytes, depth: max(total.depth, part.depth+1)}
		if total.values > MaxValues {
			return total, f.errorf(child.Line, "more than %d values once aliases are expanded", MaxValues)
		}
		if total.bytes > MaxExpandedBytes {
			return total, f.errorf(child.Line, "more than %d MiB of text once aliases are expanded", MaxExpandedBytes>>20)
		}
	}
	if node.Anchor != "" {
		anchors[node] = total
	}
	return total, nil
}
