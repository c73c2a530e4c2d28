package execwire

// SandboxLinux is the sandbox type of a confined process on Linux.
const SandboxLinux = "linuxSeccomp"

// Sandbox limits a process or a file method.
type Sandbox struct {
	Permissions Permissions `json:"permissions"`
	Cwd         FileURI     `json:"cwd,omitzero"`
	// WorkspaceRoots are what the special path project_roots stands for.
	WorkspaceRoots []FileURI `json:"workspaceRoots,omitzero"`
	// WindowsSandboxLevel is required on every system.
	WindowsSandboxLevel string `json:"windowsSandboxLevel"`
}

// Permissions are of the type "managed", "external" (only Network applies) or "disabled".
type Permissions struct {
	Type string `json:"type"`
	// Network is "restricted" or "enabled".
	Network    string      `json:"network,omitzero"`
	FileSystem *FileSystem `json:"file_system,omitzero"`
}

// FileSystem is of the type "restricted", with entries, or "unrestricted".
type FileSystem struct {
	Type    string         `json:"type"`
	Entries []SandboxEntry `json:"entries,omitzero"`
}

// Access is what may be done in a tree.
type Access string

// The kinds of access. "none" is another name for deny.
const (
	AccessRead  Access = "read"
	AccessWrite Access = "write"
	AccessDeny  Access = "deny"
)

// SandboxEntry sets the access to a tree. The entry nearest to a file decides.
type SandboxEntry struct {
	Path   SandboxPath `json:"path"`
	Access Access      `json:"access"`
	// MissingPathBehavior "skip" drops the entry if its path does not exist.
	MissingPathBehavior string `json:"missing_path_behavior,omitzero"`
}

// SandboxPath is of the type "path", "glob_pattern" or "special".
type SandboxPath struct {
	Type    string       `json:"type"`
	Path    FileURI      `json:"path,omitzero"`
	Pattern string       `json:"pattern,omitzero"`
	Value   *SpecialPath `json:"value,omitzero"`
}

// SpecialPath is a place that the server works out, such as "root" or "tmpdir".
type SpecialPath struct {
	Kind    string `json:"kind"`
	Subpath string `json:"subpath,omitzero"`
}

// ReadOnly is the sandbox that can read everything and has no network. More entries
// make exceptions.
func ReadOnly(cwd FileURI, exceptions ...SandboxEntry) *Sandbox {
	entries := append([]SandboxEntry{Special("root", AccessRead)}, exceptions...)
	return &Sandbox{
		Permissions: Permissions{Type: "managed", Network: "restricted", FileSystem: &FileSystem{Type: "restricted", Entries: entries}},
		Cwd:         cwd, WindowsSandboxLevel: "disabled",
	}
}

// Tree is the entry for a path and all below it.
func Tree(path FileURI, access Access) SandboxEntry {
	return SandboxEntry{Path: SandboxPath{Type: "path", Path: path}, Access: access}
}

// Special is the entry for a kind of [SpecialPath].
func Special(kind string, access Access) SandboxEntry {
	return SandboxEntry{Path: SandboxPath{Type: "special", Value: &SpecialPath{Kind: kind}}, Access: access}
}
