package test

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/inspect/flow"
	"orderflow/internal/saga"
	"orderflow/internal/stack/compose"
	"orderflow/internal/testbed"
	"orderflow/shared/events"
)

var update = flag.Bool("update", false, "rewrite the generated files, and parts of the docs")

// isCurrent checks a generated file or, given a name, the part of it between that name's markers.
func isCurrent(t *testing.T, file, name, want string) {
	t.Helper()
	path := filepath.Join(testbed.Root(), file)
	have, _ := os.ReadFile(path)
	if name != "" {
		part := regexp.MustCompile(`(?s)<!-- ` + name + ` -->\n.*?<!-- end -->`)
		require.Regexp(t, part, string(have))
		want = part.ReplaceAllLiteralString(string(have), "<!-- "+name+" -->\n"+want+"<!-- end -->")
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		return
	}
	require.Equal(t, want, string(have), "run: go test ./test -run Generated -update")
}

func TestGeneratedDocsAreCurrent(t *testing.T) {
	choreography, orchestration := saga.Short.Declarations(saga.Choreography), saga.Short.Declarations(
		saga.Orchestration)
	var diagram, catalogue, commands bytes.Buffer
	flow.WriteMermaid(&diagram, choreography)
	flow.WriteCatalogue(&catalogue, choreography)
	flow.WriteCatalogue(&commands, orchestration, choreography)
	isCurrent(t, "README.md", "flow", "```mermaid\n"+diagram.String()+"```\n")
	isCurrent(t, "docs/events.md", "events", catalogue.String())
	isCurrent(t, "docs/events.md", "commands", commands.String())
	isCurrent(t, "docs/contracts/asyncapi.json", "", succeeds(t, "flow", "--format", "asyncapi"))
}

func TestGeneratedComposeFilesAreCurrent(t *testing.T) {
	for _, file := range compose.Files() {
		isCurrent(t, file.Path, "", file.Text)
	}
}

// The guide's code is what follows "// guide: NAME" in each file of examples/signup.
func TestGeneratedGuideShowsCodeThatRuns(t *testing.T) {
	sources, err := filepath.Glob(filepath.Join(testbed.Root(), "examples/signup/*/*.go"))
	require.NoError(t, err)
	shown := 0
	for _, source := range append(sources, filepath.Join(testbed.Root(), "examples/signup/main.go")) {
		text, err := os.ReadFile(source)
		require.NoError(t, err)
		for _, part := range regexp.MustCompile(`(?s)// guide: (\w+)\n\n(.*)`).FindAllSubmatch(text, -1) {
			isCurrent(t, "docs/adopting.md", string(part[1]), "```go\n"+string(part[2])+"```\n")
			shown++
		}
	}
	guide, err := os.ReadFile(filepath.Join(testbed.Root(), "docs/adopting.md"))
	require.NoError(t, err)
	require.Equal(t, strings.Count(string(guide), "```go"), shown)
}

func samples(t testing.TB) [][]byte {
	text, err := os.ReadFile(filepath.Join(testbed.Root(), "docs/contracts/samples.jsonl"))
	require.NoError(t, err)
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

// decodeEverywhere returns what each handler of the message's type, in any style, makes of it.
func decodeEverywhere(body []byte) (envelope events.Received, decoded []events.Event, err error) {
	if envelope, err = events.Open(body); err != nil {
		return envelope, nil, err
	}
	for _, style := range saga.Styles {
		for _, svc := range saga.Short.Declarations(style).Subscribers(envelope.Type) {
			if handler, ok := svc.HandlerFor(envelope.Type); ok {
				event, err := handler.Decode(envelope)
				decoded = append(decoded, event)
				if err != nil {
					return envelope, nil, err
				}
			}
		}
	}
	return envelope, decoded, nil
}

// The samples stand for messages that users have stored. Add to them, and never change one.
func TestStoredSampleEventsAreStillReadWhole(t *testing.T) {
	sampled := map[string]bool{}
	for _, sample := range samples(t) {
		envelope, decoded, err := decodeEverywhere(sample)
		require.NoError(t, err)
		require.NotEmpty(t, decoded)
		var stored, read map[string]jsontext.Value
		text, _ := json.Marshal(decoded[0])
		require.NoError(t, json.Unmarshal(envelope.Data, &stored))
		require.NoError(t, json.Unmarshal(text, &read))
		for field, value := range stored {
			require.JSONEq(t, string(value), string(read[field]), "%s of %s", field, envelope.Type)
		}
		sampled[envelope.Type] = true
	}
	for _, svc := range saga.Short.Declarations(saga.Orchestration).Services {
		for _, event := range svc.Emits() {
			require.True(t, sampled[event.Type()], "%s has no sample", event.Type())
		}
	}
}

func FuzzEventDecoder(f *testing.F) {
	for _, sample := range samples(f) {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		envelope, decoded, _ := decodeEverywhere(body)
		require.NotContains(t, envelope.ID+envelope.Type+envelope.Subject, "\x00",
			"they are stored even for a dead letter")
		for _, event := range decoded {
			again, err := json.Marshal(events.Wrap(envelope.ID, "fuzz", event))
			require.NoError(t, err)
			require.NotContains(t, strings.ReplaceAll(string(again), `\\`, ""), `\u0000`)
			_, _, err = decodeEverywhere(again)
			require.NoError(t, err, "what is accepted can be passed on")
		}
	})
}

func TestImportsKeepToTheLayers(t *testing.T) {
	checked := 0
	require.NoError(t, fs.WalkDir(os.DirFS(testbed.Root()), ".", func(path string, _ fs.DirEntry, err error) error {
		layer, rest, _ := strings.Cut(path, "/")
		isCode := strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go")
		if (layer != "services" && layer != "shared") || !isCode {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(testbed.Root(), path), nil, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			checked++
			if strings.HasPrefix(rest, "events/") {
				require.NotRegexp(t, `^orderflow/|watermill`, imported, "%s must stay a plain contract", path)
			}
			require.NotRegexp(t, `^orderflow/(services|internal|examples|cmd)/`, imported, path)
		}
		return nil
	}))
	require.Greater(t, checked, 100)
}
