package text

// Glob reports whether the whole name matches a pattern in which * is any run of
// characters, slashes included, and ? is any one. Nothing else is special.
func Glob(pattern, name string) bool {
	p, n := []rune(pattern), []rune(name)
	// On a mismatch, the last star takes one more character.
	i, j, star, resume := 0, 0, -1, 0
	for j < len(n) {
		switch {
		case i < len(p) && p[i] == '*':
			star, resume = i, j
			i++
		case i < len(p) && (p[i] == '?' || p[i] == n[j]):
			i, j = i+1, j+1
		case star >= 0:
			resume++
			i, j = star+1, resume
		default:
			return false
		}
	}
	for i < len(p) && p[i] == '*' {
		i++
	}
	return i == len(p)
}
