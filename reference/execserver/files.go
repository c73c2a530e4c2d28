package execserver

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/peerproof/peerproof/reference/execserver/internal/files"
	"github.com/peerproof/peerproof/reference/execserver/internal/oserror"
	"github.com/peerproof/peerproof/reference/execserver/internal/sandbox"
	"github.com/peerproof/peerproof/spec/execwire"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const maxBatchPaths = 1024

// done is the result of a method that has nothing to say.
type done = struct{}

func fileMethod[P, R any](run func(*request, P) (R, error), order ...func(P, *job)) method {
	return method{family: "filesystem", bind: handle(func(r *request, params P) (R, error) {
		result, err := run(r, params)
		if err != nil {
			return result, fileRefusal(err)
		}
		return result, nil
	}, order...)}
}

func fileRefusal(err error) *jsonrpc.Error {
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return refusal
	}
	code := int64(jsonrpc.CodeInternal)
	if _, ok := errors.AsType[files.Invalid](err); ok {
		code = jsonrpc.CodeInvalidRequest
	} else if errors.Is(err, fs.ErrNotExist) {
		code = execwire.CodeNotFound
	}
	return &jsonrpc.Error{Code: code, Message: oserror.Text(err)}
}

func localPaths(uris ...execwire.FileURI) ([]string, error) {
	paths := make([]string, len(uris))
	for i, uri := range uris {
		path, err := uri.Path()
		if err != nil {
			return nil, invalidParams("%v", err)
		}
		paths[i] = filepath.Clean(path)
	}
	return paths, nil
}

// confined does some work on paths under a sandbox, if there is one.
func confined(r *request, wanted *execwire.Sandbox, uris []execwire.FileURI, work func(*sandbox.Policy, []string) error) error {
	paths, err := localPaths(uris...)
	if err != nil {
		return err
	}
	if wanted == nil {
		return work(sandbox.None, paths)
	}
	policy, err := r.conn.server.compileSandbox(wanted)
	if err != nil {
		return err
	}
	return policy.Do(func() error { return work(policy, paths) })
}

// onPath is confined for the methods that name one path.
func onPath[R any](r *request, params execwire.PathParams, work func(path string) (R, error)) (result R, _ error) {
	err := confined(r, params.Sandbox, []execwire.FileURI{params.Path}, func(policy *sandbox.Policy, paths []string) (err error) {
		if err = policy.CheckVisible(paths[0]); err == nil && !byDefault(params.FollowSymlinks) {
			err = files.RefuseLinks(paths[0])
		}
		if err == nil {
			result, err = work(paths[0])
		}
		return err
	})
	return result, err
}

// byDefault reads a flag that is true when absent.
func byDefault(flag *bool) bool { return flag == nil || *flag }

func readFile(r *request, params execwire.PathParams) (execwire.FileContents, error) {
	data, err := onPath(r, params, files.Read)
	return execwire.FileContents{Data: data}, err
}

func writeFile(r *request, params execwire.WriteFileParams) (done, error) {
	data, err := base64.StdEncoding.DecodeString(params.DataBase64)
	if err != nil {
		return done{}, invalidRequest("fs/writeFile requires valid base64 dataBase64: %v", err)
	}
	return onPath(r, params.PathParams, func(path string) (done, error) { return done{}, files.Write(path, data) })
}

func createDirectory(r *request, params execwire.CreateDirectoryParams) (done, error) {
	return onPath(r, params.PathParams, func(path string) (done, error) {
		return done{}, files.MakeDirectory(path, byDefault(params.Recursive))
	})
}

func remove(r *request, params execwire.RemoveParams) (done, error) {
	return onPath(r, params.PathParams, func(path string) (done, error) {
		return done{}, files.Remove(path, byDefault(params.Recursive), byDefault(params.Force))
	})
}

func getMetadata(r *request, params execwire.PathParams) (execwire.FileMetadata, error) {
	return onPath(r, params, files.Describe)
}

func getMetadataBatch(r *request, params execwire.MetadataBatchParams) (batch execwire.MetadataBatch, _ error) {
	if len(params.Paths) > maxBatchPaths {
		return batch, invalidRequest("a metadata batch holds at most %d paths", maxBatchPaths)
	}
	err := confined(r, params.Sandbox, params.Paths, func(policy *sandbox.Policy, paths []string) error {
		for _, path := range paths {
			var metadata execwire.FileMetadata
			err := policy.CheckVisible(path)
			if err == nil {
				metadata, err = files.Describe(path)
			}
			outcome := execwire.MetadataOutcome{Ok: &metadata}
			if err != nil {
				refusal := fileRefusal(err)
				outcome = execwire.MetadataOutcome{Err: &execwire.PathFailure{Code: refusal.Code, Message: refusal.Message}}
			}
			batch.Results = append(batch.Results, outcome)
		}
		return nil
	})
	return batch, err
}

func canonicalize(r *request, params execwire.PathParams) (execwire.CanonicalPath, error) {
	path, err := onPath(r, params, filepath.EvalSymlinks)
	return execwire.CanonicalPath{Path: execwire.FileURIOf(path)}, err
}

func readDirectory(r *request, params execwire.PathParams) (execwire.Directory, error) {
	return onPath(r, params, files.List)
}

func walk(r *request, params execwire.WalkParams) (execwire.WalkResult, error) {
	return onPath(r, params.PathParams, func(path string) (execwire.WalkResult, error) { return files.Walk(path, params.Options) })
}

func copyPath(r *request, params execwire.CopyParams) (done, error) {
	return done{}, confined(r, params.Sandbox, []execwire.FileURI{params.Source, params.Destination}, func(policy *sandbox.Policy, paths []string) error {
		if err := policy.CheckVisible(paths[0]); err != nil {
			return err
		}
		return files.Copy(r.ctx, paths[0], paths[1], params.Recursive)
	})
}

func openFile(r *request, params execwire.OpenParams) (execwire.Handle, error) {
	if params.Mode != "" && params.Mode != execwire.OpenRead && params.Mode != execwire.OpenReplace {
		return params.Handle, invalidParams("field `mode`: expected `read` or `replace`")
	}
	return onPath(r, params.PathParams, func(path string) (execwire.Handle, error) {
		return params.Handle, r.conn.handles.Open(params.HandleID, path, params.Mode == execwire.OpenReplace)
	})
}

func readBlock(r *request, params execwire.ReadBlockParams) (execwire.Block, error) {
	return r.conn.handles.Read(params.HandleID, params.Offset, params.Len)
}

func writeBlock(r *request, params execwire.WriteBlockParams) (done, error) {
	return done{}, r.conn.handles.Write(params.HandleID, params.Offset, params.Data)
}

func closeFile(r *request, params execwire.Handle) (done, error) {
	if err := r.conn.handles.Close(params.HandleID); err != nil {
		return done{}, fileRefusal(err)
	}
	return done{}, nil
}

func watchMissing(r *request, params execwire.WatchMissingParams) (result execwire.WatchResult, _ error) {
	missing, err := localPaths(params.Missing...)
	var present []string
	if err == nil && params.Present != "" {
		present, err = localPaths(params.Present)
	}
	if err != nil {
		return result, err
	}
	replied := make(chan struct{})
	r.afterReply = func() { close(replied) }
	result.Watching = r.conn.watch.Start(missing, present, func() {
		<-replied
		r.conn.send(notification(execwire.NotifyMissingChanged, params.Watch))
	})
	return result, nil
}
