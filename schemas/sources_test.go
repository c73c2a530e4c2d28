package schemas_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/peerproof/peerproof/fakes/appserver"
	"github.com/peerproof/peerproof/fakes/clientscript"
	"github.com/peerproof/peerproof/fakes/model"
	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/spec"
	"github.com/peerproof/peerproof/suites/report"
	"github.com/peerproof/peerproof/suites/target"
)

// source is what the schema of one format is made from.
type source struct {
	title    string
	document any
	// load is nil for a file that Peerproof writes.
	load func(path string) error
	// written means that Peerproof writes the file, through json tags.
	written bool
	// choices narrow the keys whose Go type allows more than the loader does.
	choices map[string]*schema
}

func loader[T any](load func(string) (T, error)) func(string) error {
	return func(path string) error {
		_, err := load(path)
		return err
	}
}

// steps are those that the loader knows, which its error for any other tells.
func (s source) steps() script.Steps {
	file, err := os.CreateTemp("", "steps")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.Remove(file.Name()) }()
	fmt.Fprint(file, "version: 1\n", map[bool]string{true: "otherwise", false: "steps"}[reflect.TypeOf(s.document) == reflect.TypeFor[*model.Script]()], ": [unknown: 1]")
	file.Close()
	var known interface{ Steps() script.Steps }
	if err := s.load(file.Name()); !errors.As(err, &known) {
		panic(err)
	}
	return known.Steps()
}

var clientDocument = reflect.New(reflect.TypeFor[clientscript.Script]().Field(0).Type).Interface()

var (
	stops = choice("stdin-end", "sigterm", "sigint", "sigkill")
	typed = &schema{Type: of("object").Type, Required: []string{"type"}}
)

var sources = map[string]source{
	"target": {title: "target", load: loader(target.Load), document: &struct {
		target.Target
		BaselinePath string `yaml:"baseline"`
	}{}},
	"baseline": {title: "baseline", load: loader(target.LoadBaseline), document: &struct {
		Known []struct {
			Rule   string `yaml:"rule,required"`
			Reason string `yaml:"reason,required"`
		} `yaml:"known,required"`
	}{}},
	"app-server": {title: "script for the fake app-server", load: loader(appserver.Load), document: &appserver.Script{}, choices: map[string]*schema{
		"close": choice("stdin", "stdout", "stderr"), "complete": choice("completed", "interrupted"),
	}},
	"model": {title: "script for the fake model", load: loader(model.Load), document: &model.Script{}, choices: map[string]*schema{"item": typed, "event": typed}},
	"orchestrator": {title: "script for the fake orchestrator", load: loader(clientscript.LoadOrchestrator), document: clientDocument, choices: map[string]*schema{
		"stop": stops, "transport": choice("websocket", "stdio"),
	}},
	"delegate": {title: "script for the fake delegate", load: loader(clientscript.LoadDelegate), document: clientDocument, choices: map[string]*schema{
		"stop": stops, "transport": choice("grpc", "grpc-tcp", "framed"), "expect": choice("tool-call", "tool-cancelled", "notification", "cell-closed"),
	}},
	"report":  {title: "report", document: &report.Report{}, written: true},
	"journal": {title: "journal of the fake app-server: one line", document: &appserver.Entry{}, written: true},
	"model-journal": {title: "journal of the fake model: one line", written: true, document: &struct {
		Version int `json:"version"`
		model.Request
	}{}},
}

var choices = map[reflect.Type]*schema{
	reflect.TypeFor[appserver.Stop]():    choice(appserver.StdinEnd, appserver.SIGTERM, appserver.SIGINT, appserver.SIGHUP),
	reflect.TypeFor[appserver.Account](): choice(appserver.LoggedOut, appserver.APIKey, appserver.ChatGPT),
	reflect.TypeFor[model.Layer]():       choice(model.Stream, model.Connection),
	reflect.TypeFor[report.Verdict]():    choice(report.Pass, report.Warn, report.Fail, report.Known, report.Fixed, report.NotApplicable, report.Error),
	reflect.TypeFor[spec.Role]():         choice(spec.Roles()...),
	reflect.TypeFor[spec.Feature]():      choice(ofAllRoles(func(p spec.Profile) []spec.Feature { return p.Features })...),
	reflect.TypeFor[spec.Transport]():    choice(ofAllRoles(func(p spec.Profile) []spec.Transport { return p.Transports })...),
}

func ofAllRoles[T ~string](names func(spec.Profile) []T) (all []T) {
	for _, profile := range spec.Profiles() {
		all = append(all, names(profile)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// comments are the doc comments of a package's types and fields, by "Type" and "Type.Field".
var comments = map[string]map[string]string{}

func commentsOf(t reflect.Type) map[string]string {
	folder := strings.TrimPrefix(t.PkgPath(), "github.com/peerproof/peerproof/")
	if comments[folder] != nil || folder == "" {
		return comments[folder]
	}
	found := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join("..", folder, "*.go"))
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			panic(err)
		}
		for _, declared := range file.Decls {
			if group, ok := declared.(*ast.GenDecl); ok && group.Tok == token.TYPE {
				addComments(found, group.Specs[0].(*ast.TypeSpec), group.Doc)
			}
		}
	}
	comments[folder] = found
	return found
}

func addComments(found map[string]string, declared *ast.TypeSpec, doc *ast.CommentGroup) {
	found[declared.Name.Name] = doc.Text()
	if structure, ok := declared.Type.(*ast.StructType); ok {
		for _, field := range structure.Fields.List {
			for _, name := range field.Names {
				found[declared.Name.Name+"."+name.Name] = field.Doc.Text()
			}
		}
	}
}

var (
	pointerToGoDoc = regexp.MustCompile(`,? as \[[\w.]+\] (describes|does it)`)
	goLink         = regexp.MustCompile(`\[(?:\w+\.)*(\w+)\]`)
)

// forEditors rewords a doc comment for someone who sees keys, not Go.
func forEditors(comment, goName, key string) string {
	comment = pointerToGoDoc.ReplaceAllString(strings.Join(strings.Fields(comment), " "), "")
	if rest, isNamed := strings.CutPrefix(comment, goName+" "); isNamed {
		comment = "`" + key + "` " + rest
	}
	return strings.ReplaceAll(goLink.ReplaceAllString(comment, "$1"), "Nil ", "Null ")
}

func describeType(t reflect.Type, key string) string {
	return forEditors(commentsOf(t)[t.Name()], t.Name(), key)
}

func describeField(t reflect.Type, field, key string) string {
	return forEditors(commentsOf(t)[t.Name()+"."+field], field, key)
}
