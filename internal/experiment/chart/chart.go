// Package chart draws bar charts as self-contained SVG, for light and dark pages.
package chart

import (
	"html/template"
	"strings"

	"orderflow/internal/experiment/load"
)

// Bar is a median, with a whisker over its range.
type Bar struct {
	Label string
	load.Spread
	Highlight bool
}

const (
	left, span = 120.0, 330.0
	top, pitch = 32, 28
)

// Lines are joined with + where a line break would change the SVG.
var bars = template.Must(template.New("").Parse(
	`<svg xmlns="http://www.w3.org/2000/svg" class="chart" viewBox="0 0 520 {{.Height}}" ` +
		`role="img" aria-label="{{.Title}}">
<style>.chart{font:13px system-ui,sans-serif;color:#1c2430}.chart text{fill:currentColor}` +
		`.chart line{stroke:currentColor}.chart rect{fill:#9aa7b8}.chart .own{fill:#3b82d6}
@media (prefers-color-scheme:dark){.chart{color:#dfe6ef}.chart rect{fill:#5b697c}}</style>
<text y="16" font-weight="600">{{.Title}}</text>
{{range .Rows}}<g transform="translate(0 {{.Y}})"><text x="112" y="14" text-anchor="end">{{.Label}}</text>
<rect x="120" width="{{printf "%.1f" .Width}}" height="19" rx="2"{{if .Highlight}} class="own"{{end}}/>` +
		`<line x1="{{printf "%.1f" .From}}" x2="{{printf "%.1f" .To}}" y1="9.5" y2="9.5"/>
<text x="{{printf "%.1f" .To}}" dx="6" y="14">` +
		`{{if lt .Median 100.0}}{{printf "%.1f" .Median}}{{else}}{{printf "%.0f" .Median}}{{end}}</text></g>
{{end}}</svg>
`))

// Bars draws a chart whose axis begins at zero.
func Bars(title string, values []Bar) template.HTML {
	type row struct {
		Bar
		Y               int
		Width, From, To float64
	}
	largest := 1e-9
	for _, bar := range values {
		largest = max(largest, bar.Max)
	}
	rows := make([]row, len(values))
	for i, bar := range values {
		rows[i] = row{
			Bar:   bar,
			Y:     top + i*pitch,
			Width: span * bar.Median / largest,
			From:  left + span*bar.Min/largest,
			To:    left + span*bar.Max/largest,
		}
	}
	var svg strings.Builder
	_ = bars.Execute(&svg, struct { // into memory
		Title  string
		Height int
		Rows   []row
	}{title, top + len(rows)*pitch, rows})
	return template.HTML(svg.String()) //nolint:gosec // the template escaped it
}
