package appserver

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"github.com/peerproof/peerproof/fakes/script"
	"github.com/peerproof/peerproof/internal/text"
	"github.com/peerproof/peerproof/spec/jsonrpc"
)

const help = `A scripted stand-in for Codex, made by Peerproof

Usage: codex app-server [OPTIONS]
       codex login status

Options:
  -c, --config <key=value>  Override a configuration key; the value is TOML
      --enable <FEATURE>    Enable a feature
      --disable <FEATURE>   Disable a feature
      --listen <URL>        Only stdio:// is served [default: stdio://]
      --strict-config       Accepted, and checks nothing
  -h, --help                Print help
  -V, --version             Print version
`

// commandLine is what the fake was asked to do. Unknown flags are let through, since each
// Codex release has new ones.
type commandLine struct {
	words, overrides []string
	listen           string
	help, version    bool
}

func parseCommandLine(args []string) (commandLine, error) {
	var line commandLine
	flags := pflag.NewFlagSet("codex", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	override := func(format string) func(string) error {
		return func(value string) error {
			line.overrides = append(line.overrides, fmt.Sprintf(format, value))
			return nil
		}
	}
	flags.FuncP("config", "c", "", override("%s"))
	flags.Func("enable", "", override("features.%s=true"))
	flags.Func("disable", "", override("features.%s=false"))
	flags.StringVar(&line.listen, "listen", "stdio://", "")
	flags.Bool("strict-config", false, "")
	flags.BoolVarP(&line.help, "help", "h", false, "")
	flags.BoolVarP(&line.version, "version", "V", false, "")
	err := flags.Parse(args)
	line.words = flags.Args()
	return line, err
}

// execute is the whole of one invocation. Started sees the server before it runs.
func execute(h host, s Script, shared store, started func(*server)) *ending {
	h.process.lookAround()
	line, err := parseCommandLine(h.process.Argv[1:])
	var config script.JSON
	if err == nil {
		config, err = buildConfig(h.process.readHomeFile("config.toml"), line.overrides)
	}
	if err == nil && line.isServer() {
		var v *server
		if v, err = newServer(h, s, shared, config); err == nil {
			started(v)
			return v.serve()
		}
	}
	if err = cmp.Or(record(shared, 0, Entry{Event: script.Event{Kind: Invoked}, Process: &h.process}), err); err != nil {
		fmt.Fprintln(h.stderr, "fake codex:", err)
		return &ending{code: 1}
	}
	return &ending{code: line.answer(h, s.forLaunch(0), config)}
}

func (line commandLine) isServer() bool {
	return slices.Equal(line.words, []string{"app-server"}) && line.listen == "stdio://" && !line.help && !line.version
}

func (line commandLine) answer(h host, s Script, config script.JSON) int {
	switch {
	case line.help:
		fmt.Fprint(h.stdout, help)
	case line.version:
		fmt.Fprintln(h.stdout, "codex-cli", s.Release)
	case slices.Equal(line.words, []string{"login", "status"}):
		account := accountOf(s, h.process, config)
		// Codex prints this on stderr too.
		fmt.Fprintln(h.stderr, map[Account]string{
			LoggedOut: "Not logged in", APIKey: "API key configured - ***", ChatGPT: "Logged in using ChatGPT",
		}[account])
		if account == LoggedOut {
			return 1
		}
	default:
		fmt.Fprintf(h.stderr, "fake codex: cannot play `%s`\n\n%s", text.Command(append([]string{"codex"}, h.process.Argv[1:]...)...), help)
		return 2
	}
	return 0
}

// buildConfig lays the -c overrides over config.toml. Tables merge, as in Codex.
func buildConfig(file string, overrides []string) (script.JSON, error) {
	config, err := fromTOML(file)
	if err != nil {
		return "", fmt.Errorf("config.toml: %w", err)
	}
	for _, override := range overrides {
		key, written, hasValue := strings.Cut(override, "=")
		if !hasValue {
			return "", fmt.Errorf("the override %q has no =", override)
		}
		value := script.JSONOf(strings.TrimSpace(written))
		if table, err := fromTOML("value=" + written); err == nil {
			value = table.Get("value")
		}
		for _, name := range slices.Backward(strings.Split(strings.TrimSpace(key), ".")) {
			value = script.JSONf(`{%v:%v}`, name, value)
		}
		config = config.Merge(value)
	}
	return config, nil
}

func fromTOML(source string) (script.JSON, error) {
	table := map[string]any{}
	if err := toml.Unmarshal([]byte(source), &table); err != nil {
		return "", err
	}
	data, err := jsonrpc.Marshal(table)
	return script.JSON(data), err
}

// readConfig hides the tools table as Codex does: only origins and layers show it.
func readConfig(config script.JSON, withLayers bool) script.JSON {
	const layer = `{"name":{"type":"sessionFlags"},"version":"fake"}`
	origins := map[string]script.JSON{}
	for _, path := range leafPaths("", gjson.Parse(string(config))) {
		origins[path] = layer
	}
	shown := config
	if config.Get("tools") != "" {
		shown = config.Merge(`{"tools":null}`).Merge(script.JSONf(`{"tools":{"web_search":%v}}`, config.Get("tools.web_search")))
	}
	result := script.JSONf(`{"config":%v,"origins":%v}`, shown, origins)
	if withLayers {
		result = result.Merge(script.JSONf(`{"layers":[%v]}`, script.JSON(layer).Merge(script.JSONf(`{"config":%v}`, config))))
	}
	return result
}

func leafPaths(prefix string, table gjson.Result) (paths []string) {
	for key, value := range table.ForEach {
		if value.IsObject() {
			paths = append(paths, leafPaths(prefix+key.Str+".", value)...)
		} else {
			paths = append(paths, prefix+key.Str)
		}
	}
	return paths
}
