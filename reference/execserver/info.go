package execserver

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/peerproof/peerproof/internal/buildinfo"
	"github.com/peerproof/peerproof/reference/execserver/internal/sandbox"
	"github.com/peerproof/peerproof/spec/execwire"
)

func describeEnvironment(environ []string) execwire.EnvironmentInfo {
	env := parseEnviron(environ)
	uriOf := func(path string) execwire.FileURI {
		if !filepath.IsAbs(path) {
			return ""
		}
		return execwire.FileURIOf(filepath.Clean(path))
	}
	cwd, _ := os.Getwd() // An unknown folder is left out.
	info := execwire.EnvironmentInfo{
		Shell:           findShell(env["SHELL"]),
		ExecutorVersion: buildinfo.Version(),
		Cwd:             uriOf(cwd),
		UserHomeDir:     uriOf(env["HOME"]),
		PlatformOS:      runtime.GOOS,
		TempDir:         uriOf(os.TempDir()),
		Capabilities: map[string]bool{
			"fsMetadataBatch": true, "fsWatchMissing": true, "fileWriteStreaming": true,
			"httpHeaderEnvVars": true, "networkProxyLaunch": runtime.GOOS != "windows",
			"sandboxedFileStreaming": sandbox.Available() == nil,
		},
	}
	if runtime.GOOS == "darwin" {
		info.PlatformOS = "macos"
	}
	if info.TempDir != "" {
		info.TemporaryDirectories = []execwire.FileURI{info.TempDir}
	}
	return info
}

// findShell takes the user's shell only if it is one that Codex writes commands for.
func findShell(preferred string) execwire.Shell {
	for _, path := range []string{preferred, "/bin/bash"} {
		name := filepath.Base(path)
		if _, err := os.Stat(path); err == nil && (name == "bash" || name == "zsh" || name == "sh") {
			return execwire.Shell{Name: name, Path: path}
		}
	}
	return execwire.Shell{Name: "sh", Path: "/bin/sh"}
}

func environmentInfo(r *request, _ noParams) (execwire.EnvironmentInfo, error) {
	return r.conn.server.info, nil
}

func environmentStatus(*request, noParams) (execwire.EnvironmentStatus, error) {
	return execwire.EnvironmentStatus{Status: "ready"}, nil
}
