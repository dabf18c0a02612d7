package compare

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"orderflow/internal/cli/term"
	"orderflow/internal/experiment/chart"
	"orderflow/internal/inspect/diagram"
)

// Label is the style's name, starred if it has a caveat.
func (s *Style) Label() string {
	if s.Caveat != "" {
		return string(s.Name) + "*"
	}
	return string(s.Name)
}

// Write prints the result for a terminal. A table that is too wide is printed a column at a time.
func (r Result) Write(out io.Writer) {
	for _, section := range r.Sections() {
		fmt.Fprintf(out, "\n%s\n", term.Bold(section.Title))
		if section.Intro != "" {
			fmt.Fprintln(out, section.Intro)
		}
		term.WideTable(out, section.Table...)
		for _, point := range section.Points {
			fmt.Fprintln(out, "-", point)
		}
	}
}

// WriteMarkdown writes the result for a decision record.
func (r Result) WriteMarkdown(out io.Writer) {
	plain := strings.NewReplacer("*", `\*`).Replace
	fmt.Fprintln(out, "# Choreography and orchestration, measured")
	for _, section := range r.Sections() {
		fmt.Fprintf(out, "\n## %s\n", section.Title)
		if section.Intro != "" {
			fmt.Fprintf(out, "\n%s\n", section.Intro)
		}
		for i, cells := range section.Table {
			if i == 0 {
				fmt.Fprintf(out, "\n| %s |\n|%s\n", plain(strings.Join(cells, " | ")),
					strings.Repeat("---|", len(cells)))
			} else {
				fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
			}
		}
		if section.Points != nil {
			fmt.Fprintf(out, "\n- %s\n", plain(strings.Join(section.Points, "\n- ")))
		}
	}
}

// Diagram draws the example order.
func (s *Style) Diagram() template.HTML { return diagram.Sequence(s.example) }

// Charts leaves out the styles whose speed is no evidence.
func (r Result) Charts() (charts []template.HTML) {
	for _, f := range figures {
		var bars []chart.Bar
		for _, s := range r.Styles {
			if s.Caveat == "" {
				bars = append(bars, chart.Bar{Label: string(s.Name), Spread: f.of(s), Highlight: true})
			}
		}
		charts = append(charts, chart.Bars(fmt.Sprintf("%s, %s (%s is better)", f.name, f.unit, f.better), bars))
	}
	return charts
}

//go:embed report.html
var page string

var report = template.Must(template.New("").Funcs(template.FuncMap{
	"diagramCSS": func() template.CSS { return template.CSS(diagram.CSS) }, //nolint:gosec // our own file
}).Parse(page))

// WriteHTML writes one page that needs no other file.
func (r Result) WriteHTML(out io.Writer) error { return report.Execute(out, r) }
