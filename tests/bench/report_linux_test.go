package bench

import (
	"cmp"
	"fmt"
	"html"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func table(rows [][]string) string {
	var text strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&text, "|%s\n", strings.Repeat(" --- |", len(row)))
		}
	}
	return text.String()
}

// figure has about three digits.
func figure(value float64) string {
	switch {
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// ratio marks a missed goal in bold.
func (f finish) ratio(p pair) string {
	if f.speed(p) < p.goal {
		return "**" + figure(f.speed(p)) + "x**"
	}
	return figure(f.speed(p)) + "x"
}

func interfaceName(c contender) string {
	switch {
	case c.label != "":
		return "CLI"
	case c.name == "CLI", c.name == "plugin", c.name == "MCP":
		return c.name
	case strings.Contains(c.name, " "):
		return c.host + ", " + c.name
	case c.name != "pinfold":
		return c.host + ", `" + c.name + "`"
	}
	return strings.NewReplacer(", medium", "", ", large", "").Replace(c.host)
}

func headlineTable(finishes []finish) string {
	rows := [][]string{{"Work", "pinfold from", "ms (p99)", "Peer", "ms (p99)", "Speed", "At p99", "Goal"}}
	cell := func(t timings) string { return fmt.Sprintf("%s (%s)", figure(t.median()), figure(t.p99())) }
	for _, f := range finishes {
		title := f.title
		for _, p := range f.pairs {
			rows = append(rows, []string{
				title, interfaceName(p.ours), cell(f.of(p.ours)), p.peer.String(), cell(f.of(p.peer)),
				f.ratio(p), figure(f.of(p.peer).p99()/f.of(p.ours).p99()) + "x", p.goalText(),
			})
			title = ""
		}
	}
	return table(rows)
}

func featureTable(finishes []finish, columns []pair) string {
	rows := [][]string{{"Work"}}
	for _, p := range columns {
		rows[0] = append(rows[0], interfaceName(p.ours))
	}
	// Each feature's two sizes side by side.
	for half, i := len(finishes)/2, 0; i < len(finishes); i++ {
		f := finishes[i]
		if i < 2*half {
			f = finishes[i/2+i%2*half]
		}
		row := []string{f.title}
		for _, p := range columns {
			if f.of(p.ours) == nil {
				row = append(row, "")
			} else {
				row = append(row, figure(f.of(p.ours).median())+" ms, "+f.ratio(p))
			}
		}
		if strings.Join(row[1:], "") != "" {
			rows = append(rows, row)
		}
	}
	return table(rows)
}

func machine(b *testing.B) string {
	cpus, err := os.ReadFile("/proc/cpuinfo")
	require.NoError(b, err)
	model := "an unnamed processor"
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(cpus); match != nil {
		model = string(match[1])
	}
	version := func(program string, args ...string) string {
		out, err := exec.Command(program, args...).Output()
		require.NoError(b, err)
		return regexp.MustCompile(`\d+\.\d+`).FindString(string(out))
	}
	return fmt.Sprintf("%d cores of %s, Linux %s, Go %s, Node %s, Bun %s and Python %s.\n", runtime.NumCPU(), model,
		version("uname", "-r"), version("go", "version"), version(hostCommand("Node").Path, "--version"),
		version(hostCommand("Bun").Path, "--version"), version(hostCommand("Python").Path, "--version"))
}

func (p pair) goalText() string {
	if p.goal == 0 {
		return ""
	}
	return fmt.Sprintf("%.2gx", p.goal)
}

// inReadme are the peers whose recorded rows the README repeats.
var inReadme = []string{"LangChain", "node-pty", "sandbox-runtime", "execa", "processkit-py", "subprocess"}

// recordFigures replaces what stands between <!-- NAME --> and <!-- end -->.
func recordFigures(b *testing.B, sections map[string]string, agents, headlines []finish) {
	brief := [][]string{{"Work", "pinfold from", "Peer", "Speed"}}
	chosen := [][]string{{"Work", "pinfold from", "ms", "Peer", "ms", "Speed", "Goal"}}
	for _, f := range slices.Concat(agents, headlines) {
		for _, i := range f.recorded {
			p := f.pairs[i]
			chosen = append(chosen, []string{
				f.title, interfaceName(p.ours), figure(f.of(p.ours).median()), p.peer.String(), figure(f.of(p.peer).median()), f.ratio(p), p.goalText(),
			})
			if slices.Contains(inReadme, p.peer.String()) {
				brief = append(brief, []string{f.title, interfaceName(p.ours), p.peer.String(), figure(f.speed(p)) + "x"})
			}
		}
	}
	sections["summary"], sections["chosen"] = table(brief), table(chosen)
	for _, page := range []string{"docs/performance.md", "README.md"} {
		text, err := os.ReadFile(programs.Path(page))
		require.NoError(b, err)
		for name, content := range sections {
			opening := "<!-- " + name + " -->\n"
			text = regexp.MustCompile(`(?s)`+opening+`.*?<!-- end -->`).ReplaceAllLiteral(text, []byte(opening+content+"<!-- end -->"))
		}
		require.NoError(b, os.WriteFile(programs.Path(page), text, 0o644))
	}
	require.NoError(b, os.WriteFile(programs.Path("docs/performance.svg"), []byte(chart(headlines[0])), 0o644))
}

// chart draws each contender's median as a bar, fastest first.
func chart(f finish) string {
	keys := slices.SortedFunc(maps.Keys(f.times), func(a, b string) int { return cmp.Compare(f.times[a].median(), f.times[b].median()) })
	const left, longest, step = 250, 400, 22
	scale := longest / f.times[keys[len(keys)-1]].median()
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="22" font-weight="bold">%s: median time, where shorter is better</text>
`, 45+step*len(keys), f.title)
	for i, key := range keys {
		y, ms, colour := 36+step*i, f.times[key].median(), "#9aa5b1"
		if slices.ContainsFunc(f.pairs, func(p pair) bool { return p.ours.key() == key }) {
			colour = "#1f7a4d"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="16" fill="%s"/><text x="%.0f" y="%d">%s ms</text>
`, left-8, y+13, html.EscapeString(strings.Replace(key, "/", ": ", 1)), left, y, ms*scale, colour, left+ms*scale+6, y+13, figure(ms))
	}
	return svg.String() + "</svg>\n"
}
