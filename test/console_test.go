//go:build all

package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"orderflow/internal/shop/saga"
	"orderflow/internal/stack/manifest"
	"orderflow/internal/testbed"
	"orderflow/kit"
)

const shownStep = `[data-explains]:not([hidden])`

// visitor is a browser on a stack's console.
type visitor struct {
	*browser
	shop shop
}

func (v visitor) visit(path string) { v.do(chromedp.Navigate(v.shop.Local.Manifest.ConsoleURL + path)) }

func TestConsoleInABrowser(t *testing.T) {
	t.Parallel()
	smtp, mailpit := startMailpit(t)
	options := testbed.Options{Console: true, Styles: kit.Styles[:2], Settings: quickRetries, SMTPURL: "smtp://" + smtp}
	s := shop{testbed.StartAlone(t, options), t}
	v := visitor{newBrowser(t), s}
	v.playsAStoryInCausalOrder()
	v.stepsThroughIt()
	require.Contains(t, fetch(t, mailpit+"/api/v1/messages"), "Your order was cancelled")
	v.overlapsStopAndStart()
	v.mendsADeadLetter()
	s.passesAudit()
	require.Empty(t, v.logged())

	v.correctsTheFormAndSendsItTwice()
	v.outlastsPostgres()
	v.sees("#connection", "live")
	s.fault(manifest.Stop, "console")
	v.sees("#connection", "disconnected")
	s.fault(manifest.Start, "console")
	v.sees("#connection", "live")
	require.Contains(t, fmt.Sprint(v.logged()), "422", "errors are logged, which shows that the log is heard")
}

func (v visitor) playsAStoryInCausalOrder() {
	v.visit("/")
	v.sees("#connection", "live")
	v.until(`document.querySelector("#map").getBoundingClientRect().bottom <= 800`)
	v.until(
		`window.captions = [],
		new MutationObserver(() => captions.push(document.querySelector("#caption-text").textContent)).
		observe(document.querySelector("#caption-text"), {childList: true}), true`,
	)
	v.click(`[value="sold-out"]`)
	v.until(`!document.querySelector("#traveller").hidden`)
	v.sees("#caption", "confirmed → refunded")
	v.looksRight("map")
	v.sees("#caption", "Order cancelled")
	require.Regexp(v.t, `^1\. POST /orders.*order\.created → billing.*payment\.confirmed → fulfillment.*`+
		`fulfillment\.rejected → billing.*payment\.refunded → orders.*order\.cancelled → notifications`,
		v.text(`captions.filter((caption) => /^\d/.test(caption)).join(" ")`))
}

func (v visitor) stepsThroughIt() {
	v.click("#caption-link")
	v.sees("#status", "out_of_stock")
	v.sees("#emails", "sent at")
	v.sees(shownStep, "Step 1 of 9")
	const shown = `document.querySelector('` + shownStep + `').textContent`
	for !strings.Contains(v.text(shown), "confirmed → refunded, $9.00") {
		require.NotContains(v.t, v.text(shown), "Step 9")
		v.do(chromedp.KeyEvent(kb.ArrowRight))
	}
	v.do(chromedp.Reload()) // the URL holds the step
	v.sees(shownStep, "services/billing/service.go:")
	v.until(`document.querySelector("#forward").focus(), true`)
	v.click(shownStep + " form button")
	v.sees("#diagram", "1 duplicate dropped")
	v.sees(shownStep, "confirmed → refunded")
	require.Equal(v.t, "forward", v.text(`document.activeElement.id`))
	v.looksRight("order")
}

func (v visitor) overlapsStopAndStart() {
	const broker, outbox = `tr[data-part="broker"]`, `.service[data-part="orders"] [data-show="outbox"]`
	v.visit("/")
	v.click(`[aria-label="Stop broker"]`)
	v.until(`/stopping|DOWN/.test(document.querySelector('` + broker + `').textContent)`)
	v.click(`[aria-label="Start broker"]`)
	v.sees("#toast", "Started broker")
	v.click(`[aria-label="Kill broker"]`)
	v.sees("#toast", "Killed broker")
	v.click(`[aria-label="Stop broker"]`)
	v.sees("#toast", "Stopped broker")
	v.click(`[aria-label="Kill broker"]`)
	v.sees("#toast", "nothing to kill")
	v.forget("409")
	v.click(`[value="declined"]`)
	v.sees(outbox, "1, oldest")
	v.sees("#caption", "the broker is down")
	v.sees("#audit", "1 unfinished")
	v.looksRight("map-broken")
	v.click(`[aria-label="Start broker"]`)
	v.sees(outbox, "empty")
	v.sees("#audit", "guarantees hold")
}

func (v visitor) mendsADeadLetter() {
	v.visit("/side-by-side")
	v.click(`[value="refund-fails"]`)
	v.sees("#sides section:nth-child(2)", "is a dead letter")
	v.sees("#dead-count", "(2)")
	v.looksRight("side-by-side")
	v.visit("/dead-letters")
	v.looksRight("dead-letters")
	v.click("#repair")
	v.sees("#toast", "again")
	v.click("#causes button")
	v.sees("#dead-count", "(1)")
	v.click(`#causes section.dead:only-child [id^="letter-"]`)
	v.sees("pre", "payment.reverse")
	v.click("#discard")
	v.sees("#problem", "Not discarded")
	v.forget("409")
	v.looksRight("dead-letter")
	v.click("button.primary")
	v.sees("#causes", "No dead letters")
}

func (v visitor) correctsTheFormAndSendsItTwice() {
	const markup = `<img src=x onerror="document.title='run'"> & <script>x</script>`
	v.visit("/orders")
	v.do(chromedp.SetValue(`textarea[name="address"]`, markup), chromedp.SetValue(`input[name="email"]`, "nobody"),
		chromedp.SetValue(`.line + .line select`, "mug"))
	v.click("#place-it")
	v.sees("#problem", "The e-mail address")
	require.Equal(v.t, "email", v.text(`document.querySelector("[aria-invalid]").name`))
	v.looksRight("orders")
	v.do(chromedp.SetValue(`input[name="email"]`, "twice@example.com"))
	v.until(
		`fetch("/orders", {method: "POST", body: new URLSearchParams(new FormData(document.querySelector("#place")))}).
		then(() => document.querySelector("#place-it").click())`,
	)
	v.sees("#status", "shipped")
	v.sees("#address", markup)
	v.sees(".facts", "1 x book, 1 x mug")
	v.until(`!document.querySelector("main img, main script")`)
	require.Equal(v.t, 1, testbed.Value[int](v.t, v.shop.DB(saga.Front),
		`SELECT count(*) FROM orders WHERE customer_email = 'twice@example.com'`))
}

func (v visitor) outlastsPostgres() {
	v.shop.fault(manifest.Stop, "postgres")
	v.sees("#connection", "a database is down")
	v.sees("#dead-count", "?")
	v.until(`document.querySelector("#subject.stale")`)
	v.do(chromedp.Reload())
	v.sees("#passing", "by itself")
	v.looksRight("error")
	v.shop.fault(manifest.Start, "postgres")
	v.sees("#status", "shipped")
}

func TestLongSagaInABrowser(t *testing.T) {
	options := testbed.Options{Console: true}
	options.Saga = saga.Long
	v := visitor{shop: open(t, options),
		browser: newBrowser(t)}
	v.visit("/")
	v.click(`[value="slow-warehouse"]`)
	v.until(`!document.querySelector("#caption-link").hidden`)
	v.looksRight("long-map")
	v.click("#caption-link")
	v.sees(".notice", "waits for the warehouse")
	v.looksRight("long-order")
	v.click("#nudge")
	v.sees("#status", "shipped")
}

func TestExplorerKeepsItsPathInTheURL(t *testing.T) {
	t.Parallel()
	address := testbed.Address(t)
	server(t, "http://"+address+"/readyz", testbed.Binary(t), "explore", "--listen", address)
	b := newBrowser(t)
	b.do(chromedp.Navigate("http://" + address))
	const state = `document.querySelector("#state").textContent`
	var states []string
	for moves, choice := range []string{"#next a", "#mishaps a", "#next a", "#next a"} {
		states = append(states, b.text(state))
		b.click(choice)
		b.until(fmt.Sprintf(`document.querySelectorAll("#played .hop").length === %d`, moves+2))
	}
	played := b.text(state)
	require.NotEqual(t, states[0], played)
	b.do(chromedp.Reload())
	require.Equal(t, played, b.text(state))
	b.click("#undo")
	b.until(`document.querySelectorAll("#played .hop").length === 4`)
	require.Equal(t, states[3], b.text(state))
	b.click("#lessons li a + a")
	b.sees(".problem", "Broken")
	b.looksRight("explore")
	require.Empty(t, b.logged())
}
