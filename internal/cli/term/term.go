// Package term writes for a terminal: colour where it is wanted, tables, progress, and users' text made inert.
package term

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"orderflow/shared/events"

	"github.com/fatih/color"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// These add colour only on a terminal, and not under NO_COLOR.
var (
	Bold  = paint(color.Bold)
	Faint = paint(color.Faint)
	Name  = paint(color.FgCyan)
	Good  = paint(color.FgGreen)
	Warn  = paint(color.FgYellow)
	Bad   = paint(color.FgRed)
)

func paint(attribute color.Attribute) func(string) string {
	return func(text string) string { return color.New(attribute).Sprint(text) }
}

// Clean makes text one line that cannot move the cursor, change colours or reorder what follows it.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

// Table writes rows in aligned columns, each cell cleaned.
func Table(out io.Writer, rows ...[]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, Clean(cell), "\t")
		}
		// Without its empty cells, a short row would end the columns to its right.
		fmt.Fprintln(columns, strings.Repeat("\t", width-len(row)))
	}
	_ = columns.Flush() // into memory
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
}

// WideTable is Table for rows whose first cell is a label. If they would not fit in 120 columns, it writes
// one table for each further column.
func WideTable(out io.Writer, rows ...[]string) {
	var whole strings.Builder
	Table(&whole, rows...)
	tooLong := func(line string) bool { return utf8.RuneCountInString(line) > 120 }
	if !slices.ContainsFunc(strings.Split(whole.String(), "\n"), tooLong) {
		fmt.Fprint(out, whole.String())
		return
	}
	for column := 1; column < len(rows[0]); column++ {
		var pairs [][]string
		for _, row := range rows[1:] {
			pairs = append(pairs, []string{"    " + row[0], row[column]})
		}
		fmt.Fprintln(out, "  "+Name(rows[0][column]))
		Table(out, pairs...)
	}
}

// Duration rounds to what a reader cares about.
func Duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Count writes a number with its noun, in the plural where that is due.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		if stem, ok := strings.CutSuffix(noun, "y"); ok {
			noun = stem + "ie"
		}
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Progress shows on standard error how much of some work is done: as a bar on a terminal, and
// elsewhere as a line every few seconds.
func Progress(what string, total int) (update func(done int), finish func()) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bar := progressbar.NewOptions(total,
			progressbar.OptionSetDescription(what),
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionShowCount(),
			progressbar.OptionClearOnFinish(),
			progressbar.OptionThrottle(100*time.Millisecond))
		return func(done int) { _ = bar.Set(done) }, func() { _ = bar.Finish() }
	}
	last := time.Now()
	return func(done int) {
		if time.Since(last) > 5*time.Second {
			last = time.Now()
			fmt.Fprintf(os.Stderr, "%s: %d of %d\n", what, done, total)
		}
	}, func() {}
}

// JSON prints a value as indented JSON, and a line end.
func JSON[T any](out io.Writer, value T) error {
	encoder := jsontext.NewEncoder(out, events.Format, jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
	return json.MarshalEncode(encoder, value)
}
