//go:build all

package test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"orderflow/internal/experiment/chaos"
	"orderflow/internal/testbed"
)

func TestATeamsOwnSagaInABrowserUnderLoadAndUnderChaos(t *testing.T) {
	t.Parallel()
	m := newModule(t)
	m.do("go", "build")
	m.playsInABrowser(m.up().ConsoleURL)

	// The databases are read at different moments, so under load a transfer can seem to be credited and not debited.
	loaded := make(chan error, 1)
	go func() { _, _, err := m.try("./transfer", "load", "--rate", "100", "--runs", "500"); loaded <- err }()
	for len(loaded) == 0 {
		m.do("./transfer", "audit")
	}
	require.NoError(t, <-loaded)

	result := m.reported[chaos.Result]("chaos", "--orders", "100", "--faults", "4", "--seed", "1")
	require.Equal(t, 100, result.Subjects)
	require.Len(t, result.Faults, 4)
}

func (m module) playsInABrowser(console string) {
	b := newBrowser(m.t)
	b.do(chromedp.Navigate(console))
	b.sees("#connection", "live")
	b.click(`[value="blocked"]`)
	b.sees("#recent", "returned")
	b.looksRight("transfer-map")
	b.click("#caption-link")
	b.sees("#status", "returned")
	b.looksRight("transfer")
	b.click(`nav a[href^="/subjects"]`)
	b.sees("#list", "returned")
	b.looksRight("transfers")
	require.Empty(m.t, b.logged())
}

func TestTheGuidesBugIsFoundAndOpensInTheExplorer(t *testing.T) {
	t.Parallel()
	m := newModule(t)
	m.plantTheBug()
	m.do("go", "build")
	found, _, err := m.try("./transfer", "verify")
	require.Error(t, err)
	story := regexp.MustCompile(`(?s)broken: .*\n\nTo play`).FindString(found)
	isCurrent(t, "docs/adopting.md", "counterexample", "```\n"+strings.TrimSuffix(story, "\nTo play")+"```\n")

	address := testbed.Address(t)
	server(t, "http://"+address+"/readyz", filepath.Join(m.dir, "transfer"), "explore", "--listen", address)
	b := newBrowser(t)
	b.do(chromedp.Navigate("http://" + address + regexp.MustCompile(`/explore\?\S+`).FindString(found)))
	b.sees(".problem", `its status is "cancelled", but 500 cents are debited`)
	b.looksRight("transfer-explore")
	require.Empty(t, b.logged())
}

// A guard is an if in a rule. Each in turn is made never to apply.
func TestRemovingAnyGuardOfTheExampleIsNoticed(t *testing.T) {
	t.Parallel()
	m := newModule(t)
	files, err := filepath.Glob(filepath.Join(m.dir, "*/rules.go"))
	require.NoError(t, err)
	guards := 0
	for _, path := range append(files, filepath.Join(m.dir, "screening/fake.go")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), path, text, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			guard, isGuard := node.(*ast.IfStmt)
			if !isGuard {
				continue
			}
			guards++
			from, to := guard.Cond.Pos()-1, guard.Cond.End()-1
			removed := fmt.Sprintf("%s(%s) && false%s", text[:from], text[from:to], text[to:])
			require.NoError(t, os.WriteFile(path, []byte(removed), 0o644))
			output, _, _ := m.try("go", "test", "-vet=off", "-skip", "Duplicates", "./bank") // that one starts a server
			require.Contains(t, output, "--- FAIL", "%s without %s", path, text[from:to])
		}
		require.NoError(t, os.WriteFile(path, text, 0o644))
	}
	require.Equal(t, 9, guards)
}

// plantTheBug makes the change that the guide's diff shows.
func (m module) plantTheBug() {
	guide, err := os.ReadFile(filepath.Join(testbed.Root(), "docs/adopting.md"))
	require.NoError(m.t, err)
	diff := regexp.MustCompile("(?s)```diff\n(.*?)```").FindSubmatch(guide)
	require.NotNil(m.t, diff)
	sides := map[byte]string{}
	for line := range strings.Lines(string(diff[1])) {
		sides[line[0]] += line[1:]
	}
	m.replace("payer/rules.go", sides['-'], sides['+'])
}
