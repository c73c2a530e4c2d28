// Package buildinfo knows which Peerproof is running.
package buildinfo

import "runtime/debug"

// Version is the module's version, or "dev" for a build that has none.
func Version() string {
	const module = "github.com/peerproof/peerproof"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, candidate := range append(info.Deps, &info.Main) {
			if candidate.Path == module && candidate.Version != "" && candidate.Version != "(devel)" {
				return candidate.Version
			}
		}
	}
	return "dev"
}
