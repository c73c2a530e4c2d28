package files

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"
)

const maxWatchedPaths = 1024

// Watch is the one watch of a connection. The zero value watches nothing.
type Watch struct {
	mu      sync.Mutex
	watcher *fsnotify.Watcher
	running sync.WaitGroup
}

// Start replaces the watch. It calls changed once, when a missing path may have
// appeared or a present one may have changed. It returns false, and watches nothing, if
// that is already so or the system cannot watch.
func (w *Watch) Start(missing, present []string, changed func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
	if len(missing) == 0 || len(missing) > maxWatchedPaths {
		return false
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return false
	}
	w.watcher = watcher
	names := map[string]bool{}
	// Each is looked at after its watch is in place, so no change falls in between.
	for i, path := range slices.Concat(missing, present) {
		_, before := nearestExisting(path)
		watched := watchChain(watcher, path, names)
		if _, after := nearestExisting(path); !watched || after != before || (after == "") != (i >= len(missing)) {
			w.stop()
			return false
		}
	}
	w.running.Go(func() {
		if awaitChange(watcher, names) {
			changed()
		}
		_ = watcher.Close()
	})
	return true
}

// watchChain watches every directory on the way, since the rename of any of them
// changes what the path names. It notes the names that matter.
func watchChain(watcher *fsnotify.Watcher, path string, names map[string]bool) bool {
	for nearest := true; path != filepath.Dir(path); path = filepath.Dir(path) {
		// Two names for one directory would share a watch, and events would have only one.
		parent, err := filepath.EvalSymlinks(filepath.Dir(path))
		if info, _ := os.Stat(parent); err != nil || info == nil || !info.IsDir() {
			continue
		}
		names[parent], names[filepath.Join(parent, filepath.Base(path))] = true, true
		if watcher.Add(parent) != nil && nearest {
			return false
		}
		nearest = false
	}
	return true
}

func awaitChange(watcher *fsnotify.Watcher, names map[string]bool) bool {
	for {
		select {
		case event, open := <-watcher.Events:
			if !open || (names[filepath.Clean(event.Name)] && event.Op != fsnotify.Chmod) {
				return open
			}
		case _, open := <-watcher.Errors:
			return open // Events were lost, so anything may have changed.
		}
	}
}

func (w *Watch) stop() {
	if w.watcher != nil {
		_ = w.watcher.Close()
		w.watcher = nil
	}
}

// Stop ends the watch, and waits for any call of changed.
func (w *Watch) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
	w.running.Wait()
}
