package docs

import (
	"fmt"
	"go/types"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/peerproof/peerproof/"

// exportedAPI has a line for each name that a user can reach, as in "spec: func Rules() []Rule".
func exportedAPI(t *testing.T) []string {
	config := &packages.Config{Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes, Dir: ".."}
	loaded, err := packages.Load(config, "./collector/...", "./fakes/...", "./reference/...", "./schemas/...", "./spec/...", "./suites/...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("cannot load the packages: ", err)
	}
	var lines []string
	for _, p := range loaded {
		// The .proto file is the promise of the generated package.
		if strings.Contains(p.PkgPath+"/", "/internal/") || path.Base(p.PkgPath) == "codepb" {
			continue
		}
		// go test must see the sources as inputs, or it would reuse a stale result.
		if _, err := os.ReadDir(p.Dir); err != nil {
			t.Fatal(err)
		}
		for _, name := range p.Types.Scope().Names() {
			for _, line := range (describer{p.Types}).object(p.Types.Scope().Lookup(name)) {
				lines = append(lines, strings.TrimPrefix(p.PkgPath, module)+": "+line)
			}
		}
	}
	return lines
}

type describer struct{ home *types.Package }

func (d describer) object(o types.Object) []string {
	if !o.Exported() {
		return nil
	}
	switch o.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s", o.Name(), d.name(o.Type()))}
	case *types.Var:
		return []string{fmt.Sprintf("var %s %s", o.Name(), d.name(o.Type()))}
	case *types.Func:
		return []string{"func " + o.Name() + strings.TrimPrefix(d.name(o.Type()), "func")}
	}
	return append(d.members(o), d.methods(o)...)
}

func (d describer) members(o types.Object) []string {
	switch shape := o.Type().Underlying().(type) {
	case *types.Struct:
		lines := []string{"type " + o.Name() + " struct"}
		for field := range shape.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", o.Name(), field.Name(), d.name(field.Type())))
			}
		}
		return lines
	case *types.Interface:
		// A new method breaks the types that implement it, so the count is part of the promise.
		return []string{fmt.Sprintf("type %s interface of %d", o.Name(), shape.NumMethods())}
	default:
		return []string{fmt.Sprintf("type %s %s", o.Name(), d.name(shape))}
	}
}

func (d describer) methods(o types.Object) (lines []string) {
	receiver := o.Type()
	if !types.IsInterface(receiver) {
		receiver = types.NewPointer(receiver)
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if m := method.Obj(); m.Exported() {
			lines = append(lines, "method "+o.Name()+"."+m.Name()+strings.TrimPrefix(d.name(m.Type()), "func"))
		}
	}
	return lines
}

// name leaves out the names of parameters, which no caller depends on.
func (d describer) name(of types.Type) string {
	if signature, isFunc := of.(*types.Signature); isFunc {
		of = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(of, func(p *types.Package) string {
		switch {
		case p == d.home:
			return ""
		case strings.HasPrefix(p.Path(), module) && strings.Contains(p.Path(), "/internal/"):
			return "internal/" + p.Name()
		}
		return p.Name()
	})
}

func unnamed(named *types.Tuple) *types.Tuple {
	var bare []*types.Var
	for v := range named.Variables() {
		bare = append(bare, types.NewParam(v.Pos(), v.Pkg(), "", v.Type()))
	}
	return types.NewTuple(bare...)
}

// An update only adds lines, so that no promise is dropped by accident.
func TestExportedAPIOnlyGrows(t *testing.T) {
	const file = "testdata/api.txt"
	written, _ := os.ReadFile(file)
	promised := strings.FieldsFunc(string(written), func(r rune) bool { return r == '\n' || r == '\r' })
	exported := exportedAPI(t)
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("promised in %s, but gone or changed: %s", file, line)
		}
	}
	added := slices.DeleteFunc(exported, func(line string) bool { return slices.Contains(promised, line) })
	if *update {
		all := slices.Sorted(slices.Values(append(promised, added...)))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if len(added) > 0 {
		t.Errorf("if users need these, promise them with `make docs`:\n%s", strings.Join(added, "\n"))
	}
}
