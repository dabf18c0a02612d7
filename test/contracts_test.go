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
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"orderflow/internal/inspect/flow"
	"orderflow/internal/shop/compose"
	"orderflow/internal/shop/saga"
	"orderflow/internal/testbed"
	"orderflow/kit"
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
	choreography := saga.Short.Declared(kit.Choreography).Topology
	orchestration := saga.Short.Declared(kit.Orchestration).Topology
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

// The guide's code is cut from the examples. Its marker <!-- FILE NAME... --> names a file and declarations in it.
func TestGeneratedGuideShowsCodeThatRuns(t *testing.T) {
	guide, err := os.ReadFile(filepath.Join(testbed.Root(), "docs/adopting.md"))
	require.NoError(t, err)
	markers := regexp.MustCompile(`<!-- ((\S+\.go) (.*)) -->`).FindAllStringSubmatch(string(guide), -1)
	for _, marker := range markers {
		var code []string
		for name := range strings.FieldsSeq(marker[3]) {
			code = append(code, declarationOf(t, filepath.Join(testbed.Root(), "examples", marker[2]), name))
		}
		isCurrent(t, "docs/adopting.md", marker[1], "```go\n"+strings.Join(code, "\n\n")+"\n```\n")
	}
	require.Equal(t, strings.Count(string(guide), "```go"), len(markers))
}

// declarationOf returns, with its comment, the first declaration of a name in a file.
func declarationOf(t *testing.T, path, name string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.ParseComments)
	require.NoError(t, err)
	declares := regexp.MustCompile(`(?m)\A(func (\(.*?\) )?|type |var |(?s:(type|var) \(.*?\n\t))` + name + `\b`)
	comment := regexp.MustCompile(`(?m)(^//.*\n)*\z`)
	for _, declaration := range file.Decls {
		if from, to := declaration.Pos()-1, declaration.End()-1; declares.Match(text[from:to]) {
			return string(comment.Find(text[:from])) + string(text[from:to])
		}
	}
	t.Fatalf("%s declares no %s", path, name)
	return ""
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
	for _, style := range kit.Styles {
		for _, svc := range saga.Short.Declared(style).Subscribers(envelope.Type) {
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
	for _, svc := range saga.Short.Declared(kit.Orchestration).Services {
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
	// The first pattern that a file's path matches says what the file must not import.
	layers := []struct{ path, forbidden string }{
		{`^shared/events/`, `^orderflow/|watermill`},
		{`^(shared|services)/`, `^orderflow/(services|internal|examples|cmd|kit)`},
		{`^internal/shop/(saga|gateway)/`, `^orderflow/internal/($|[^s]|s[^h])`}, // they have only what any team has
		{`^internal/(shop|testbed)/`, `^orderflow/cmd`},
		{`^kit/[^/]*$`, `^orderflow/(services|internal|examples|cmd)`},
		{`^(kit|internal)/`, `^orderflow/(services|examples|cmd|internal/shop)`},
	}
	checked := map[int]int{}
	require.NoError(t, fs.WalkDir(os.DirFS(testbed.Root()), ".", func(path string, _ fs.DirEntry, err error) error {
		layer := slices.IndexFunc(layers, func(l struct{ path, forbidden string }) bool {
			return regexp.MustCompile(l.path).MatchString(path)
		})
		if layer < 0 || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(testbed.Root(), path), nil, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			checked[layer]++
			require.NotRegexp(t, layers[layer].forbidden, strings.Trim(spec.Path.Value, `"`), path)
		}
		return nil
	}))
	require.Len(t, checked, len(layers))
}
