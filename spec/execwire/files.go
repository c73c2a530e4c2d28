package execwire

// Methods and notifications about files.
const (
	MethodReadFile         = "fs/readFile"
	MethodWriteFile        = "fs/writeFile"
	MethodCreateDirectory  = "fs/createDirectory"
	MethodGetMetadata      = "fs/getMetadata"
	MethodGetMetadataBatch = "fs/getMetadataBatch"
	MethodCanonicalize     = "fs/canonicalize"
	MethodReadDirectory    = "fs/readDirectory"
	MethodWalk             = "fs/walk"
	MethodRemove           = "fs/remove"
	MethodCopy             = "fs/copy"
	MethodOpen             = "fs/open"
	MethodReadBlock        = "fs/readBlock"
	MethodWriteBlock       = "fs/writeBlock"
	MethodClose            = "fs/close"
	MethodWatchMissing     = "fs/watchMissing"

	NotifyMissingChanged = "fs/missingChanged"
)

// CodeNotFound answers a request about a file or a handle that does not exist.
const CodeNotFound = -32004

// PathParams is the params of fs/readFile, fs/getMetadata, fs/canonicalize and
// fs/readDirectory, and a part of the other methods' that name one path.
type PathParams struct {
	Path FileURI `json:"path"`
	// FollowSymlinks, if false, refuses a path with a link anywhere in it.
	FollowSymlinks *bool    `json:"followSymlinks,omitzero"`
	Sandbox        *Sandbox `json:"sandbox,omitzero"`
}

// FileContents is the result of fs/readFile.
type FileContents struct {
	Data []byte `json:"dataBase64"`
}

// WriteFileParams replaces a file's contents.
type WriteFileParams struct {
	PathParams
	// DataBase64 is text, since bad base64 here is not an error of the params.
	DataBase64 string `json:"dataBase64"`
}

// CreateDirectoryParams makes a directory. Recursive defaults to true.
type CreateDirectoryParams struct {
	PathParams
	Recursive *bool `json:"recursive,omitzero"`
}

// RemoveParams removes a path. Recursive and Force default to true.
type RemoveParams struct {
	PathParams
	Recursive *bool `json:"recursive,omitzero"`
	Force     *bool `json:"force,omitzero"`
}

// CopyParams copies a file, a link or a tree.
type CopyParams struct {
	Source      FileURI  `json:"sourcePath"`
	Destination FileURI  `json:"destinationPath"`
	Recursive   bool     `json:"recursive"`
	Sandbox     *Sandbox `json:"sandbox,omitzero"`
}

// FileMetadata describes a path. All but IsSymlink is about a link's target.
type FileMetadata struct {
	IsDirectory bool  `json:"isDirectory"`
	IsFile      bool  `json:"isFile"`
	IsSymlink   bool  `json:"isSymlink"`
	Size        int64 `json:"size"`
	// CreatedAtMs is 0 if it is not known.
	CreatedAtMs  int64 `json:"createdAtMs"`
	ModifiedAtMs int64 `json:"modifiedAtMs"`
}

// MetadataBatchParams asks about several paths.
type MetadataBatchParams struct {
	Paths   []FileURI `json:"paths"`
	Sandbox *Sandbox  `json:"sandbox,omitzero"`
}

// MetadataBatch has an outcome for each path, in order.
type MetadataBatch struct {
	Results []MetadataOutcome `json:"results"`
}

// MetadataOutcome has one of its fields.
type MetadataOutcome struct {
	Ok  *FileMetadata `json:"Ok,omitzero"`
	Err *PathFailure  `json:"Err,omitzero"`
}

// PathFailure is the error that fs/getMetadata would have given.
type PathFailure struct {
	Code    int64  `json:"code"`
	Message string `json:"message"`
}

// CanonicalPath is the result of fs/canonicalize.
type CanonicalPath struct {
	Path FileURI `json:"path"`
}

// Directory is the result of fs/readDirectory, in no particular order.
type Directory struct {
	Entries []DirectoryEntry `json:"entries"`
}

// DirectoryEntry describes a name, or the target of a link.
type DirectoryEntry struct {
	FileName    string `json:"fileName"`
	IsDirectory bool   `json:"isDirectory"`
	IsFile      bool   `json:"isFile"`
}

// WalkParams lists a tree.
type WalkParams struct {
	PathParams
	Options WalkOptions `json:"options"`
}

// WalkOptions bound a walk. At depth 0 it lists the root's own entries.
type WalkOptions struct {
	MaxDepth                uint64 `json:"maxDepth"`
	MaxDirectories          uint64 `json:"maxDirectories"`
	MaxEntries              uint64 `json:"maxEntries"`
	FollowDirectorySymlinks bool   `json:"followDirectorySymlinks"`
	// PruneHiddenDirectories lists them, but nothing in them.
	PruneHiddenDirectories bool `json:"pruneHiddenDirectories,omitzero"`
}

// WalkResult is a tree. Truncated means that a count, not the depth, cut it short.
type WalkResult struct {
	Entries   []WalkEntry `json:"entries"`
	Errors    []WalkError `json:"errors"`
	Truncated bool        `json:"truncated"`
}

// WalkEntry is of the kind "file" or "directory".
type WalkEntry struct {
	Path FileURI `json:"path"`
	Kind string  `json:"kind"`
}

// WalkError is a part of the tree that could not be read.
type WalkError struct {
	Path    FileURI `json:"path"`
	Message string  `json:"message"`
}

// The modes of [OpenParams].
const (
	OpenRead    = "read"
	OpenReplace = "replace"
)

// Handle is the result of fs/open and the params of fs/close.
type Handle struct {
	HandleID string `json:"handleId"`
}

// OpenParams opens a file under an id that lasts as long as the connection.
type OpenParams struct {
	Handle
	PathParams
	// Mode defaults to [OpenRead].
	Mode string `json:"mode,omitzero"`
}

// ReadBlockParams reads a part of an open file.
type ReadBlockParams struct {
	Handle
	Offset uint64 `json:"offset"`
	Len    uint64 `json:"len"`
}

// Block is a part of a file. EOF means that it is shorter than was asked for.
type Block struct {
	Data []byte `json:"chunk"`
	EOF  bool   `json:"eof"`
}

// WriteBlockParams writes a part of an open file.
type WriteBlockParams struct {
	Handle
	Offset uint64 `json:"offset"`
	Data   []byte `json:"chunk"`
}

// Watch is the params of fs/missingChanged.
type Watch struct {
	WatchID uint64 `json:"watchId"`
}

// WatchMissingParams asks to be told, once, when one of Missing may have appeared or
// Present may have changed. It replaces the connection's earlier watch.
type WatchMissingParams struct {
	Watch
	Missing []FileURI `json:"missing"`
	Present FileURI   `json:"present,omitzero"`
}

// WatchResult is false if the paths are not as the client believes, or cannot be watched.
type WatchResult struct {
	Watching bool `json:"watching"`
}
