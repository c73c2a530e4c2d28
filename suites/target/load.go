package target

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/peerproof/peerproof/internal/datafile"
)

const newestTargetVersion = 1

// Load reads a target file, and the baseline that it names. Relative paths, the
// commands' too, start at the file's folder. An error gives file, line and cause.
func Load(path string) (Target, error) {
	var written struct {
		Target
		BaselinePath string `yaml:"baseline"`
	}
	file, err := datafile.Load(path, newestTargetVersion, &written)
	if err != nil {
		return Target{}, err
	}
	loaded := written.Target
	if wrong := loaded.check(); wrong != nil {
		return Target{}, file.At(wrong.cause, wrong.path...)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Target{}, err
	}
	for role, program := range loaded.Roles {
		program.Dir = resolve(folder, program.Dir)
		if info, err := os.Stat(program.Dir); err != nil || !info.IsDir() {
			return Target{}, file.At(errors.New("dir: "+program.Dir+" is not a folder"), "roles", string(role), "dir")
		}
		if program.TokenFile != "" {
			program.TokenFile = resolve(folder, program.TokenFile)
		}
		if err := program.ReadToken(); err != nil {
			return Target{}, file.At(err, "roles", string(role), program.tokenKey())
		}
		loaded.Roles[role] = program
	}
	if written.BaselinePath != "" {
		loaded.Baseline, err = LoadBaseline(resolve(filepath.Dir(path), written.BaselinePath))
		if errors.Is(err, fs.ErrNotExist) {
			err = file.At(err, "baseline")
		}
	}
	return loaded, err
}

func resolve(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
