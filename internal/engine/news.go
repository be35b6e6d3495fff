package engine

import (
	"bytes"
	"context"
	"regexp"
	"sync"

	"github.com/pinfold-dev/pinfold/internal/output"
)

// Compiled at first use, which a keeper never comes to.
var (
	switchesScreens = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[\?(?:1049|1047|47)[hl]`) })
	beginsToDraw    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[(?:[\d;]*H|2J)`) })
)

// teller chooses what a Progress says of a terminal.
type teller struct {
	mu sync.Mutex
	// alternate and onScreen are as the last Progress left them.
	alternate, onScreen bool
	// covered is what was printed before a full-screen program took over. It is told when that has gone.
	covered []byte
}

// news gives the new output, or else the screen of a full-screen program.
func (j *Job) news(ctx context.Context, since *int64, maxBytes int64, ended bool) (_ output.Excerpt, cursor int64, onScreen bool, _ error) {
	t := j.terminal
	if t == nil {
		news, err := j.log.News(since)
		return news.Excerpt(maxBytes), news.Cursor, false, asOptionError(err)
	}
	t.teller.mu.Lock()
	defer t.teller.mu.Unlock()
	news, err := j.log.News(since)
	if err != nil {
		return output.Excerpt{}, 0, false, asOptionError(err)
	}
	t.catchUp(ctx)
	told, onScreen := &t.teller, t.screen.FullScreen()
	if news.Gap > 0 || since != nil {
		told.alternate = t.screen.Alternate() && !switchesScreens().Match(news.Tail) // a switch may have been missed
	}
	news.Tail = told.withoutAlternate(news.Tail)
	if onScreen && !told.alternate { // as top, which draws on the main screen
		if at := beginsToDraw().FindIndex(news.Tail); at != nil && !told.onScreen {
			news.Tail = news.Tail[:at[0]]
		} else if !t.screen.Alternate() {
			news = output.News{Cursor: news.Cursor}
		}
	}
	told.onScreen = onScreen
	if onScreen {
		if text, _ := news.Excerpt(maxBytes).Within(min(maxBytes, output.Window)); len(told.covered) < output.Window && len(bytes.TrimSpace([]byte(text))) > 0 {
			told.covered = append(bytes.TrimRight(append(told.covered, text...), "\n"), '\n')
		}
		if news = (output.News{Cursor: news.Cursor, Tail: []byte(t.screen.Screen().Text)}); !ended {
			return news.Excerpt(maxBytes), news.Cursor, true, nil
		}
	}
	if news.Gap > 0 {
		news.Head = append(told.covered, news.Head...)
	} else {
		news.Tail = append(told.covered, news.Tail...)
	}
	told.covered = nil
	return news.Excerpt(maxBytes), news.Cursor, onScreen, nil
}

// withoutAlternate leaves out what was drawn on the alternate screen.
func (t *teller) withoutAlternate(data []byte) (kept []byte) {
	from := 0
	for _, at := range switchesScreens().FindAllIndex(data, -1) {
		if !t.alternate {
			kept = append(kept, data[from:at[0]]...)
		}
		t.alternate, from = data[at[1]-1] == 'h', at[1]
	}
	if t.alternate {
		return kept
	}
	return append(kept, data[from:]...)
}

// AwaitNews returns when a Progress would have something to tell, or ctx has ended.
func (j *Job) AwaitNews(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_ = await(ctx, j.nextEnd())
		cancel()
	}()
	j.log.AwaitNews(ctx)
}

// nextEnd is that of the command or, once its result has been told, of what it keeps.
func (j *Job) nextEnd() <-chan struct{} {
	if j.resultTold.Load() {
		return j.gone
	}
	return j.done
}
