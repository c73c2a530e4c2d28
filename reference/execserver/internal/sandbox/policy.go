// Package sandbox confines processes and file operations: with Landlock and seccomp
// on Linux, and nowhere else. It refuses a policy that it cannot enforce.
package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/peerproof/peerproof/spec/execwire"
)

// ErrUnenforceable is wrapped by the error for a policy that is well formed but refused.
var ErrUnenforceable = errors.New("this server cannot enforce the sandbox")

func unenforceable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnenforceable, fmt.Sprintf(format, args...))
}

// maxTrees bounds the comparison of every tree with every other.
const maxTrees = 4096

// level orders the kinds of access by how much they allow.
type level int

const (
	denied level = iota
	readable
	writable
)

var levels = map[execwire.Access]level{
	execwire.AccessDeny: denied, "none": denied, execwire.AccessRead: readable, execwire.AccessWrite: writable,
}

// systemTrees are what the special path "minimal" stands for.
var systemTrees = []string{"/bin", "/sbin", "/usr", "/etc", "/lib", "/lib32", "/lib64", "/proc", "/nix/store"}

// Policy is a sandbox that can be enforced.
type Policy struct {
	// trees maps real paths to their access. None allows less than one above it.
	trees   map[string]level
	offline bool
}

// None allows everything.
var None = &Policy{}

// Compile resolves a sandbox against the file system as it is now. TempDir is what
// the special path "tmpdir" stands for, and may be empty.
func Compile(wanted execwire.Sandbox, tempDir string) (*Policy, error) {
	policy, err := resolve(wanted, tempDir)
	if err != nil {
		return nil, err
	}
	if err := Available(); err != nil {
		return nil, unenforceable("%v", err)
	}
	return policy, nil
}

func resolve(wanted execwire.Sandbox, tempDir string) (*Policy, error) {
	permissions := wanted.Permissions
	policy := &Policy{offline: permissions.Network == "restricted"}
	switch files := permissions.FileSystem; {
	case permissions.Type == "disabled":
		return None, nil
	case permissions.Type != "managed" && permissions.Type != "external":
		return nil, errors.New("permissions are of the type `managed`, `external` or `disabled`")
	case !policy.offline && permissions.Network != "enabled":
		return nil, errors.New("`network` is `restricted` or `enabled`")
	case permissions.Type == "external" || (files != nil && files.Type == "unrestricted"):
		return policy, nil
	case files == nil || files.Type != "restricted":
		return nil, errors.New("`file_system` is of the type `restricted` or `unrestricted`")
	}
	policy.trees = map[string]level{}
	for _, entry := range permissions.FileSystem.Entries {
		if err := policy.add(entry, wanted.WorkspaceRoots, tempDir); err != nil {
			return nil, err
		}
	}
	return policy, policy.checkNesting()
}

func (p *Policy) add(entry execwire.SandboxEntry, roots []execwire.FileURI, tempDir string) error {
	access, known := levels[entry.Access]
	if !known {
		return errors.New("`access` is `read`, `write`, `deny` or `none`")
	}
	paths, err := pathsOf(entry.Path, roots, tempDir)
	for _, path := range paths {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && entry.MissingPathBehavior == "skip" {
			continue
		}
		// For one path, deny beats write, and write beats read.
		path = realPath(path)
		if earlier, repeated := p.trees[path]; !repeated || access == denied || earlier == readable {
			p.trees[path] = access
		}
		if len(p.trees) > maxTrees {
			return unenforceable("it names more than %d paths", maxTrees)
		}
	}
	return err
}

func pathsOf(place execwire.SandboxPath, roots []execwire.FileURI, tempDir string) ([]string, error) {
	switch {
	case place.Type == "path":
		return decode("", place.Path)
	case place.Type == "glob_pattern":
		return nil, unenforceable("Landlock knows trees, not glob patterns")
	case place.Type != "special" || place.Value == nil:
		return nil, errors.New("a path is of the type `path`, `glob_pattern` or `special`")
	}
	switch place.Value.Kind {
	case "root":
		return []string{"/"}, nil
	case "minimal":
		return systemTrees, nil
	case "slash_tmp":
		return []string{"/tmp"}, nil
	case "tmpdir":
		return slices.DeleteFunc([]string{tempDir}, func(dir string) bool { return !filepath.IsAbs(dir) }), nil
	case "project_roots", "current_working_directory":
		return decode(place.Value.Subpath, roots...)
	}
	return nil, unenforceable("it does not know the special path %q", place.Value.Kind)
}

func decode(subpath string, uris ...execwire.FileURI) (paths []string, _ error) {
	for _, uri := range uris {
		path, err := uri.Path()
		if err != nil {
			return nil, err
		}
		paths = append(paths, filepath.Join(path, subpath))
	}
	return paths, nil
}

// realPath resolves the links in as much of the path as exists.
func realPath(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return resolved
}

func isWithin(path, tree string) bool {
	const separator = string(filepath.Separator)
	return path == tree || strings.HasPrefix(path, strings.TrimSuffix(tree, separator)+separator)
}

// checkNesting refuses an exception that takes access away, since Landlock only adds.
func (p *Policy) checkNesting() error {
	for inner, access := range p.trees {
		for outer, outerAccess := range p.trees {
			if access < outerAccess && isWithin(inner, outer) {
				return unenforceable("%s allows less than %s, which holds it, and Landlock cannot make such an exception", inner, outer)
			}
		}
	}
	return nil
}

func (p *Policy) limitsFiles() bool { return p.trees != nil && p.trees["/"] != writable }

// CheckVisible fails for a path outside every readable tree. Landlock guards
// contents, so this is what keeps a file method from describing such a path.
func (p *Policy) CheckVisible(path string) error {
	if p.limitsFiles() && !p.allows(realPath(path), readable) {
		return syscall.EACCES
	}
	return nil
}

// allows is for a real path, under a policy that limits files.
func (p *Policy) allows(path string, wanted level) bool {
	for tree, access := range p.trees {
		if access >= wanted && isWithin(path, tree) {
			return true
		}
	}
	return false
}
