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
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"orderflow/internal/saga"
	"orderflow/internal/stack"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/stack/programs"
	"orderflow/internal/testbed"
)

var (
	chromium    = programs.Program{Name: "Chromium", Executable: "chromium", Apt: "chromium", Brew: "chromium"}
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
		chromedp.WindowSize(1360, 900))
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

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) until(condition string) {
	b.t.Helper()
	testbed.Eventually(b.t, condition, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`Boolean(`+condition+`)`))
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
	b.sees("#connection", "live")
	b.until(fmt.Sprintf(`document.querySelector(%q) && (document.querySelector(%[1]q).click(), true)`, selector))
}

// looksRight checks that the page fits a phone, and takes its pictures if they are wanted.
func (b *browser) looksRight(name string) {
	b.t.Helper()
	for _, view := range []struct {
		name, theme string
		width       int64
	}{{"phone", "light", 375}, {"dark", "dark", 1360}, {"light", "light", 1360}} {
		b.do(chromedp.EmulateViewport(view.width, 860))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.theme}},
		})
		require.NoError(b.t, err)
		b.until(fmt.Sprintf(`innerWidth === %d && document.documentElement.scrollWidth <= innerWidth`, view.width))
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+view.name+".png"), picture, 0o644))
		}
	}
}

func TestConsoleInABrowser(t *testing.T) {
	t.Parallel()
	s := shop{testbed.StartAlone(t, stack.Options{Console: true, Styles: saga.Styles[:2], Settings: quickRetries}), t}
	b := newBrowser(t)
	visit := func(path string) { b.do(chromedp.Navigate(s.Local.Manifest.ConsoleURL + path)) }
	const outbox, step = `.service[data-part="orders"] [data-show="outbox"]`, `[data-explains]:not([hidden])`

	visit("/")
	b.click(`[value="ships"]`)
	b.until(`document.querySelector("#travellers g")`)
	b.sees("#recent", "shipped")
	b.click(`[aria-label="Stop broker"]`)
	b.sees(`tr[data-part="broker"]`, "DOWN")
	b.click(`[value="declined"]`)
	b.sees(outbox, "1, oldest")
	b.click(`[value="sold-out"]`)
	b.sees(outbox, "2, oldest")
	b.sees("#audit", "2 unfinished")
	b.looksRight("map")
	b.click(`[aria-label="Start broker"]`)
	b.sees(outbox, "empty")
	b.sees("#audit", "1 shipped, 2 cancelled, 0 unfinished")

	b.click("#recent a")
	b.sees("#status", "out_of_stock")
	b.sees(step, "Step 1 of 9")
	for refund := false; !refund; {
		b.do(chromedp.KeyEvent(kb.ArrowRight))
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector('`+step+`').textContent`))
		require.NoError(t, err)
		refund = strings.Contains(text, "had the gateway refund the charge")
		require.NotContains(t, text, "Step 9")
	}
	b.do(chromedp.Reload()) // the URL holds the step
	b.sees(step, "services/billing/service.go:")
	b.click(step + " button")
	b.sees("#diagram", "1 duplicate dropped")
	b.looksRight("order")
	b.click("#back")
	b.until(`!document.querySelector('` + step + `').textContent.includes("had the gateway refund")`)

	const markup = `<img src=x onerror="document.title='run'"> & <script>x</script>`
	visit("/orders")
	b.looksRight("orders")
	b.do(chromedp.SetValue(`textarea[name="address"]`, markup))
	b.click("#place button")
	b.sees("#status", "shipped")
	b.sees("#address", markup)
	b.until(`!document.querySelector("main img, main script")`)

	visit("/side-by-side")
	b.click(`[value="refund-fails"]`)
	b.sees("#sides section:nth-child(2)", "is a dead letter")
	b.sees("#dead-count", "(2)")
	b.looksRight("side-by-side")
	visit("/dead-letters")
	b.looksRight("dead-letters")
	b.click("#repair")
	b.sees("#toast", "refund again")
	b.click("#causes button")
	b.sees("#dead-count", "(1)")
	b.click(`#causes section:only-child [id^="letter-"]`)
	b.sees("pre", "payment.reverse")
	b.looksRight("dead-letter")
	b.click("button.primary")
	b.sees("#causes", "No dead letters")
	s.passesAudit()

	require.Empty(t, b.logged())
	s.fault(manifest.Stop, "console")
	b.sees("#connection", "disconnected")
	s.ships()
	s.fault(manifest.Start, "console")
	b.sees("#connection", "live")
	visit("/no-such-page")
	testbed.Eventually(t, "an error is logged, which shows that the log is heard", func() bool {
		return strings.Contains(fmt.Sprint(b.logged()), "404")
	})
}
