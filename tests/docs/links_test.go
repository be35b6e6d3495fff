package docs

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// pages is the manual, by path from the checkout's root.
func pages(t *testing.T) map[string]string {
	found := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/internals/*.md"} {
		files, _ := filepath.Glob(programs.Path(pattern))
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			found[path.Join(path.Dir(pattern), filepath.Base(file))] = string(text)
		}
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	manual := pages(t)
	link, heading, dropped := regexp.MustCompile(`\]\(([^):\s]+)\)`), regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	for page, text := range manual {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			_, err := os.Stat(programs.Path(target))
			if !assert.NoError(t, err, page) || anchor == "" {
				continue
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(manual[target], -1) {
				anchors = append(anchors, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, anchor, "%s links to %s", page, match[1])
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	manual := pages(t)
	for page := range manual {
		if strings.HasPrefix(page, "docs/") {
			assert.Contains(t, manual["README.md"], "("+page+")")
		}
	}
}
