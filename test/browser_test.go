//go:build all

package test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"orderflow/internal/stack/programs"
	"orderflow/internal/testbed"
)

var (
	chromium = programs.Program{
		Name: "Chromium", Executable: "chromium", Apt: "chromium", Brew: "chromium", SystemWide: true,
	}
	screenshots = flag.String("screenshots", "", "a folder for pictures of each page, in both themes")
)

type browser struct {
	t   *testing.T
	ctx context.Context

	mu  sync.Mutex
	log []string
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testbed.Program(t, chromium)),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.WindowSize(1280, 800))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	b := &browser{t: t}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	b.ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	messages := chromedp.Console(b.ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.log = append(b.log, message.String()+" "+message.URL)
			b.mu.Unlock()
		}
	}()
	return b
}

func (b *browser) logged() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.log)
}

// forget waits for an error that was meant to happen, and takes it out of the log.
func (b *browser) forget(part string) {
	meant := func(line string) bool { return strings.Contains(line, part) }
	testbed.Eventually(b.t, part+" is logged", func() bool { return slices.ContainsFunc(b.logged(), meant) })
	b.mu.Lock()
	defer b.mu.Unlock()
	b.log = slices.DeleteFunc(b.log, meant)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) until(condition string) {
	b.t.Helper()
	testbed.Eventually(b.t, condition, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`Boolean((`+condition+`))`))
		return err == nil && holds
	})
}

func (b *browser) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(%q)?.textContent.includes(%q)`, selector, text))
}

// click waits for the page's script, and finds its target in the same breath, since regions are
// replaced as they change.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.until(`document.readyState === "complete"`)
	b.until(fmt.Sprintf(`document.querySelector(%q) && (document.querySelector(%[1]q).click(), true)`, selector))
}

func (b *browser) text(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`String(`+expression+`)`))
	require.NoError(b.t, err)
	return text
}

// looksRight checks that the page fits a phone, and takes its pictures if they are wanted.
func (b *browser) looksRight(name string) {
	b.t.Helper()
	for _, view := range []struct {
		theme         string
		width, height int64
	}{{"light", 390, 720}, {"dark", 390, 720}, {"dark", 1280, 800}, {"light", 1280, 800}} {
		b.do(chromedp.EmulateViewport(view.width, view.height))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.theme}},
		})
		require.NoError(b.t, err)
		b.until(fmt.Sprintf(`innerWidth === %d && document.documentElement.scrollWidth <= innerWidth`, view.width))
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			file := fmt.Sprintf("%s-%d-%s.png", name, view.width, view.theme)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, file), picture, 0o644))
		}
	}
}
