package sandbox

import "bytes"

// The words that Codex looks for.
var denialWords = []string{
	"operation not permitted", "permission denied", "read-only file system", "seccomp", "sandbox", "landlock", "failed to write file",
}

// LooksDenied guesses whether the sandbox is why a confined process failed.
func LooksDenied(exitCode int, outputs ...[]byte) bool {
	const killedBySIGSYS = 128 + 31
	for _, output := range outputs {
		output = bytes.ToLower(output)
		for _, word := range denialWords {
			if bytes.Contains(output, []byte(word)) {
				return exitCode != 0
			}
		}
	}
	return exitCode == killedBySIGSYS
}
