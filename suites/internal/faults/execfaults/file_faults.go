package execfaults

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/peerproof/peerproof/spec/execwire"
)

const (
	readFile   = execwire.MethodReadFile
	writeFile  = execwire.MethodWriteFile
	metadata   = execwire.MethodGetMetadata
	walk       = execwire.MethodWalk
	remove     = execwire.MethodRemove
	copying    = execwire.MethodCopy
	open       = execwire.MethodOpen
	readBlock  = execwire.MethodReadBlock
	writeBlock = execwire.MethodWriteBlock
	watch      = execwire.MethodWatchMissing
)

// localPath decodes a URI of the message. The server shares our disk.
func (m *message) localPath(at string) string {
	path, _ := execwire.FileURI(m.get(at).Str).Path()
	return path
}

// resolving follows the links in a path before the server sees it.
func resolving(at string) func(*link, *message) {
	return func(_ *link, m *message) {
		if resolved, err := filepath.EvalSymlinks(m.localPath(at)); err == nil {
			m.set(at, execwire.FileURIOf(resolved))
		}
	}
}

func truncating(at string) func(*link, *message) {
	return func(_ *link, m *message) { _ = os.Truncate(m.localPath(at), 0) }
}

func unlinking(_ *link, m *message) { _ = os.Remove(m.localPath("params.path")) }

var fileFaults = []fault{
	{"protocol/file-methods-need-the-handshake", "writes before it refuses", onRequest(writeFile, func(_ *link, m *message) {
		_ = os.WriteFile(m.localPath("params.path"), nil, 0o600)
	})},
	{"protocol/files-keep-their-bytes", "does not truncate", onRequest(writeFile, func(_ *link, m *message) {
		old, _ := os.ReadFile(m.localPath("params.path"))
		data := decoded(m.get("params.dataBase64").Str)
		m.set("params.dataBase64", encoded(string(data)+string(old[min(len(old), len(data)):])))
	})},
	{"protocol/files-keep-their-bytes", "reads files as text", onReply(readFile, func(_ *link, m *message) {
		m.set("result.dataBase64", encoded(strings.ToValidUTF8(string(decoded(m.get("result.dataBase64").Str)), "?")))
	})},
	{"protocol/write-keeps-modes-and-links", "puts a new file in the old one's place", onRequest(writeFile, when("/tool", unlinking))},
	{"protocol/write-keeps-modes-and-links", "puts a file in the link's place", onRequest(writeFile, when("/link", unlinking))},
	{"protocol/write-keeps-modes-and-links", "reads through no link", onRequest(readFile, setting("params.followSymlinks", "false"))},
	{"protocol/file-paths-are-uris", "decodes twice", onRequest(readFile, replacing("%2541", "%41"))},
	{"protocol/file-paths-are-uris", "takes a plain path", onRequest(readFile, replacing(`"path":"/`, `"path":"file:///`))},
	{"protocol/missing-file-is-not-found", "has one code for all failures", onError(execwire.CodeNotFound, refusing(internalError))},
	{"protocol/only-files-can-be-read", "waits for a FIFO's writer", onRequest(readFile, when("/fifo", dropping))},
	{"protocol/bad-base64-writes-nothing", "truncates before it decodes", onRequest(writeFile, when("!*", truncating("params.path")))},
	{"protocol/create-directory-makes-parents", "is not recursive by default", onRequest(execwire.MethodCreateDirectory, defaulting("params.recursive", "false"))},
	{"protocol/create-directory-makes-parents", "is always recursive", onRequest(execwire.MethodCreateDirectory, removing("params.recursive"))},
	{"protocol/metadata-describes-the-target", "counts in seconds", onReply(metadata, func(_ *link, m *message) {
		m.set("result.modifiedAtMs", m.get("result.modifiedAtMs").Int()/1000)
	})},
	{"protocol/metadata-describes-the-target", "never sees a link", onRequest(metadata, resolving("params.path"))},
	{"protocol/links-can-be-refused", "checks only the last name", onRequest(writeFile, when("/through/", removing("params.followSymlinks")))},
	{"protocol/links-can-be-refused", "ignores the flag for fs/remove", onRequest(remove, removing("params.followSymlinks"))},
	{"protocol/links-can-be-refused", "ignores the flag for fs/createDirectory", onRequest(execwire.MethodCreateDirectory, removing("params.followSymlinks"))},
	{"protocol/links-can-be-refused", "refuses every write with the flag", onRequest(writeFile, when("followSymlinks", refusing(invalidRequest)))},
	{"protocol/metadata-batch-keeps-order", "leaves out what is missing", onReply(execwire.MethodGetMetadataBatch, removing("result.results.1"))},
	{"protocol/canonicalize-resolves-links", "returns what it was given", onReply(execwire.MethodCanonicalize, func(_ *link, m *message) {
		m.set("result.path", m.request.get("params.path").Str)
	})},
	{"protocol/canonicalize-resolves-links", "does not encode the result", onReply(execwire.MethodCanonicalize, replacing("%25", "%"))},
	{"protocol/directory-lists-its-entries", "leaves out hidden names", onReply(execwire.MethodReadDirectory, removing("result.entries.0"))},
	{"protocol/walk-lists-the-tree", "ignores maxDepth", onRequest(walk, setting("params.options.maxDepth", "64"))},
	{"protocol/walk-lists-the-tree", "always follows links", onRequest(walk, setting("params.options.followDirectorySymlinks", "true"))},
	{"protocol/walk-keeps-its-limits", "never says truncated", onReply(walk, setting("result.truncated", "false"))},
	{"protocol/walk-survives-link-cycles", "goes round again", onReply(walk, func(_ *link, m *message) {
		m.set("result.entries.-1", execwire.WalkEntry{Path: execwire.FileURI(m.request.get("params.path").Str + "/a/up/a"), Kind: "directory"})
	})},
	{"protocol/walk-survives-link-cycles", "lists a link but never enters it", onReply(walk, func(_ *link, m *message) {
		m.setRaw("result.entries", m.get(`result.entries.#(path!%"*/aside/*")#`).Raw)
	})},
	{"protocol/remove-is-recursive-by-default", "is always recursive", onRequest(remove, removing("params.recursive"))},
	{"protocol/remove-is-recursive-by-default", "does not force by default", onRequest(remove, defaulting("params.force", "false"))},
	{"protocol/remove-spares-link-targets", "follows the link", onRequest(remove, resolving("params.path"))},
	{"protocol/remove-spares-link-targets", "takes a dangling link for a missing path", onRequest(remove, when("/dangling", answering(`{}`)))},
	{"protocol/copy-takes-files-and-trees", "takes tree2 to be inside tree", onRequest(copying, func(l *link, m *message) {
		if strings.HasPrefix(m.localPath("params.destinationPath"), m.localPath("params.sourcePath")) {
			l.refuse(m, invalidRequest)
		}
	})},
	{"protocol/copy-takes-files-and-trees", "loses modes", onReply(copying, func(_ *link, m *message) {
		_ = os.Chmod(filepath.Join(m.request.localPath("params.destinationPath"), "deep", "tool"), 0o600)
	})},
	{"protocol/copy-refuses-endless-trees", "is always recursive", onRequest(copying, setting("params.recursive", "true"))},
	{"protocol/copy-onto-itself-keeps-file", "compares only the names", onRequest(copying, when("hard-link", truncating("params.destinationPath")))},
	{"protocol/blocks-are-read-by-offset", "keeps offsets in 32 bits", onRequest(readBlock, func(_ *link, m *message) {
		m.set("params.offset", uint32(m.get("params.offset").Uint()))
	})},
	{"protocol/blocks-are-read-by-offset", "never says eof", onReply(readBlock, setting("result.eof", "false"))},
	{"protocol/blocks-are-written-by-offset", "ignores the offset", onRequest(writeBlock, setting("params.offset", "0"))},
	{"protocol/handle-keeps-its-file", "opens the path anew for each block", onReply(readBlock, func(l *link, m *message) {
		path, _ := execwire.FileURI(l.all(open, "params.path")).Path()
		data, _ := os.ReadFile(path)
		m.set("result.chunk", encoded(string(data[:min(len(data), int(m.request.get("params.len").Int()))])))
	})},
	{"protocol/handle-ids-are-exclusive", "empties the file before it looks at the id", onRequest(open, when(`"replace"`, truncating("params.path")))},
	{"protocol/handle-ids-are-exclusive", "accepts an id twice", forgiving(open, `{"handleId":"h"}`)},
	{"protocol/handle-ids-are-exclusive", "never closes", onRequest(execwire.MethodClose, answering(`{}`))},
	{"protocol/handles-belong-to-their-connection", "shares handles", forgiving(readBlock, `{"chunk":"MDE=","eof":false}`)},
	{"protocol/handles-are-bounded", "has no limit on handles", onRequest(open, when(`"more"`, answering(`{"handleId":"more"}`)))},
	{"protocol/watch-reports-a-new-path", "cannot watch below a missing parent", onRequest(watch, when("below", answering(`{"watching":true}`)))},
	{"protocol/watch-needs-missing-paths", "does not look first", onReply(watch, setting("result.watching", "true"))},

	{"privacy/files-are-not-exported", "traces paths", tracing(writeFile, "params.path")},
	{"privacy/files-are-not-exported", "logs contents", logging(exitLog, "data", writeFile, "params.dataBase64")},
	{"privacy/files-are-not-exported", "traces blocks", tracing(writeBlock, "params.chunk")},
	{"privacy/files-are-not-exported", "traces errors", tracing("", "error.message")},
	{"privacy/stderr-shows-no-files", "prints handle ids", printing(open, "params.handleId")},
}
